import numpy as np
import pytest

from sgs_jit.model import validate
from sgs_jit.model.errors import InputError
from sgs_jit.model.network import Table


def cycle_message(scopes):
    names = [f"n{node}" for node in range(len(scopes))]
    with pytest.raises(InputError) as caught:
        validate.check_scopes(names, [("a",)] * len(names), scopes, directed=True)
    return str(caught.value)


def test_a_cycle_is_named_without_the_nodes_above_or_below_it():
    message = cycle_message([(0,), (0, 3, 1), (1, 2), (2, 3), (3, 4)])
    assert "cycle: n1 -> n2 -> n3 -> n1." in message


def test_a_long_cycle_is_cut_short():
    message = cycle_message([((node - 1) % 5000, node) for node in range(5000)])
    assert "n49 -> (4,950 more) -> n0" in message


def test_the_faulty_table_is_found_among_many_of_its_shape():
    count = 40_000
    tables = [Table((node,), np.full(2, 0.5)) for node in range(count)]
    tables[35_000].values[1] = 0.4
    with pytest.raises(InputError, match=r"node '35000' sums to 0\.9"):
        validate.bayesian_network(list(map(str, range(count))), [("a", "b")] * count, tables)

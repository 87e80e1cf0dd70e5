import pytest

import sgs_jit


@pytest.mark.parametrize("name", [name for name in sgs_jit.analysis.__all__ if "plot" in name])
def test_a_plot_says_what_it_takes(name):
    with pytest.raises(sgs_jit.InputError, match=r"this plot takes .*, not a SampleResult"):
        getattr(sgs_jit.analysis, name)(sgs_jit.sample("example:asia", runs=1))

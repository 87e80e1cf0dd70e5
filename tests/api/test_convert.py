import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from sgs_jit.api.convert import convert
from sgs_jit.api.load import load
from sgs_jit.cli.main import app
from sgs_jit.model.errors import InputError
from tests.formats.samples import contents

WEIGHTS = 'node a { states = ("x" "y"); } potential (a) { data = (10 30); }'
AWKWARD = [*"ab_1 ,;|(){}[]<>&%#\\/*='\"\n\ré天", "node", "table", "property", "n0_", "]]>"]
NAME = st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=3).map("".join)
CANNOT_HOLD = {
    "bif": lambda name: bool({*'"\n\r'} & {*name}),
    "xmlbif": lambda name: name != name.strip() or "\r" in name,
    "net": lambda name: False,
}


@pytest.mark.parametrize("kind", ["bif", "xmlbif", "xml.gz", "net", "uai"])
@pytest.mark.parametrize("seed", range(5))
def test_tables_read_back_to_the_bit(tmp_path, kind, seed):
    spec = f"random:n=12,parents=0-4,states=1-4,zeros=0.3,seed={seed}"
    network = convert(spec, tmp_path / f"a.{kind}")
    start = kind == "uai"  # which numbers the nodes
    assert contents(load(tmp_path / f"a.{kind}"))[start:] == contents(network)[start:]


@pytest.mark.parametrize("kind", CANNOT_HOLD)
@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(names=st.lists(NAME, min_size=3, max_size=3, unique=True))
def test_names_read_back_or_are_refused(tmp_path_factory, kind, names):
    path = tmp_path_factory.getbasetemp() / f"names.{kind}"
    network = replace(load("random:n=3,states=3"), names=tuple(names), states=(tuple(names),) * 3)
    if any(map(CANNOT_HOLD[kind], names)):
        with pytest.raises(InputError, match="cannot hold the name"):
            convert(network, path, overwrite=True)
    else:
        convert(network, path, overwrite=True)
        assert contents(load(path)) == contents(network)


@pytest.mark.parametrize("kind", ["bif", "xmlbif", "net"])
def test_what_would_not_read_back_is_not_written(tmp_path, kind):
    source, out = tmp_path / "a.uai", tmp_path / f"a.{kind}"
    for text, message in [("MARKOV", "Markov"), ("BAYES", "sums to 4")]:
        source.write_text(f"{text} 1 2 1 1 0 2 1 3")
        with pytest.raises(InputError, match=message):
            convert(source, out)
    assert not out.exists()
    convert(source, out, normalize=True)
    assert load(out).tables[0].values.tolist() == [0.25, 0.75]


def test_a_format_that_is_only_read_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.bif, \.xmlbif"):
        convert("example:asia", tmp_path / "a.xdsl")


@pytest.mark.parametrize("out", [["b.bif"], ["--out", "b.bif"]])
def test_the_command_carries_out_the_remedy_that_it_names(tmp_path, monkeypatch, out):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.net").write_text(WEIGHTS)
    refused = CliRunner().invoke(app, ["convert", "a.net", *out])
    assert refused.exit_code == 2
    assert "node 'a' sums to 40" in refused.stderr
    assert "convert NETWORK --normalize" in refused.stderr
    done = CliRunner().invoke(app, ["convert", "a.net", "--normalize", "--json", *out])
    assert json.loads(done.stdout) == {"network": "a.net", "nodes": 1, "files": ["b.bif"]}
    np.testing.assert_array_equal(load("b.bif").tables[0].values, [0.25, 0.75])
    assert CliRunner().invoke(app, ["convert", "a.net"]).exit_code == 2

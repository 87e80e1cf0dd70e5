from dataclasses import replace

import pytest

from sgs_jit.api.convert import convert_files
from sgs_jit.api.generate import generate
from sgs_jit.formats.load import load_evidence, load_network
from sgs_jit.model import limits
from sgs_jit.model.errors import InputError

FORMULA = "bpart:v=8,c=20,seed=1"


def tables(network):
    return [(scope, values.shape, values.tobytes()) for scope, values in network.tables]


def loaded(path, text):
    path.write_text(text)
    return load_network(path)


@pytest.mark.parametrize("name", ["a.bif", "a.uai", "a.bif.gz", "a.UAI.xz"])
@pytest.mark.parametrize(
    "spec",
    [
        FORMULA,
        "bpart:v=4,c=5,s=3,roots=random,leaves=random",
        "random:n=15,parents=0-3,states=1-4,zeros=0.3",
        "example:asia",
    ],
)
def test_files_read_back_identically(tmp_path, spec, name):
    network, paths = convert_files(spec, out=tmp_path / name)
    assert sorted(tmp_path.iterdir()) == sorted(paths)
    again = load_network(paths[0])
    assert tables(again) == tables(network) == tables(generate(spec))
    assert load_evidence(again, paths[1:]) == network.evidence


@pytest.mark.parametrize(
    "names", [["x.uai.gz", "x.uai.evid"], ["x.bif", "x.evidence.json"], ["x.cnf.xz"]]
)
def test_evidence_goes_beside_the_network(tmp_path, names):
    assert [path.name for path in convert_files(FORMULA, out=tmp_path / names[0])[1]] == names


def test_formulas_read_back_identically(tmp_path):
    odd = loaded(tmp_path / "odd.cnf", "p cnf 4 4 2 -2 1 0 0 3 3 0 -3 1 0")
    for source in (FORMULA, odd):
        network = generate(source, out=tmp_path / "a.cnf", overwrite=True)
        again = load_network(tmp_path / "a.cnf")
        assert (again.names, again.evidence) == (network.names, network.evidence)
        assert tables(again) == tables(network)


def test_awkward_names_are_quoted(tmp_path):
    network = replace(
        generate("random:n=3"),
        names=("a | b", "property", "天气"),
        states=(("(0, 1]", "x//y"), ("a b", "};"), ("table", "/*")),
    )
    generate(network, out=tmp_path / "a.bif")
    again = load_network(tmp_path / "a.bif")
    assert (again.names, again.states) == (network.names, network.states)
    assert tables(again) == tables(network)


def test_only_uai_holds_arbitrary_factors(tmp_path):
    for text in ("MARKOV 2 2 2 2 0 2 1 0 1 7 4 1 2 3 4", "BAYES 1 2 1 1 0 2 0.1 0.2"):
        network = loaded(tmp_path / "in.uai", text)
        generate(network, out=tmp_path / "out.uai", overwrite=True)
        assert tables(load_network(tmp_path / "out.uai")) == tables(network)
        with pytest.raises(InputError, match=r"it as \.uai"):
            generate(network, out=tmp_path / "out.bif")


@pytest.mark.parametrize("option", ["s=3", "roots=random", "leaves=xor", "observed=false"])
def test_only_a_formula_is_written_as_cnf(tmp_path, option):
    with pytest.raises(InputError, match="not a CNF formula"):
        generate(f"{FORMULA},{option}", out=tmp_path / "a.cnf")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("existing", ["a.uai", "a.uai.evid"])
def test_nothing_is_overwritten_unasked(tmp_path, existing):
    (tmp_path / existing).write_text("mine")
    with pytest.raises(InputError, match=f"{existing}: the file exists"):
        generate(FORMULA, out=tmp_path / "a.uai")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    generate(FORMULA, out=tmp_path / "a.uai", overwrite=True)
    assert (tmp_path / existing).read_text() != "mine"


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    (tmp_path / "a.bif").write_text("mine")
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 500)
    with pytest.raises(InputError, match="limit"):
        generate(FORMULA, out=tmp_path / "a.bif", overwrite=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("name", "pattern"), [("a.txt", "ends in .bif"), ("x" * 300 + ".bif", "cannot be written")]
)
def test_unusable_destinations(tmp_path, name, pattern):
    with pytest.raises(InputError, match=pattern):
        generate(FORMULA, out=tmp_path / name)

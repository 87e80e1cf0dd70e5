import gzip
import lzma
import random
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from sgs_jit.formats.load import load_network
from sgs_jit.model import limits
from sgs_jit.model.errors import InputError

TEXTS = {
    "bif": """// a comment
network "n" { property "a;b"; }
variable é { type discrete [ 2 ] { "x y", z }; }
variable b { type discrete [ 2 ] { u, v }; /* two */ }
probability ( é ) { table 0.2 0.8; }
probability ( b | é ) { ("x y") 0.1, 0.9; default 0.5, 0.5; }
""",
    "uai": "BAYES\n2\n2 2\n2\n1 0\n2 0 1\n2\n0.2 0.8\n4\n0.1 0.9 0.5 0.5\n",
    "cnf": "c a comment\np cnf 3 2\n1 -2 0\n2 3 -1 0\n",
}
SAVINGS = {
    "gzip": lambda text: gzip.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "latin-1": lambda text: text.encode("latin-1"),
    "utf-16": lambda text: text.encode("utf-16"),
}


def contents(network):
    return network.names, network.states, [(s, v.tolist()) for s, v in network.tables]


@pytest.mark.parametrize("kind", TEXTS)
@pytest.mark.parametrize("saving", SAVINGS)
def test_format_compression_and_encoding_are_told_from_the_content(load, kind, saving):
    plain = load(f"a.{kind}", TEXTS[kind])
    assert contents(load("download", SAVINGS[saving](TEXTS[kind]))) == contents(plain)


def test_the_source_is_kept_and_a_network_passes_through():
    network = load_network("example:asia")
    assert network.source == "example:asia"
    assert load_network(network) is network


@pytest.mark.parametrize(
    ("name", "content", "part"),
    [
        ("a.bif", " \n", "empty"),
        ("a.bif", bytes(range(256)), "not a text file"),
        ("a.bif.gz", gzip.compress(b"network n { }")[:-5], "damaged"),
        ("a.bif.gz", b"\x1f\x8b" + b"junk" * 9, "damaged"),
        ("a.bif.xz", lzma.compress(b"network n { }")[:-20], "damaged"),
        ("a.txt", "<html>", "not recognised"),
    ],
    ids=range(6),
)
def test_unusable_files(refusal, name, content, part):
    assert part in refusal(name, content)


@pytest.mark.parametrize(
    ("source", "part"),
    [
        ("absent.bif", "no such file"),
        (".", "directory"),
        ("a\0b", "no such file"),
        ("asia", "example:asia"),
        ("example:aisa", "Did you mean 'asia'"),
        ("bprat:v=3,c=3", "Did you mean 'bpart'"),
        ("", "not a network"),
        (7, "not a network"),
    ],
)
def test_unusable_sources(source, part):
    with pytest.raises(InputError, match=part):
        load_network(source)


def default_rows(parents, children):
    roots = [f"p{index}" for index in range(parents)]
    headers = {root: root for root in roots}
    headers |= {f"c{index}": f"c{index} | {', '.join(roots)}" for index in range(children)}
    return "".join(
        f"variable {name} {{ type discrete [2] {{ a, b }}; }}\n"
        f"probability ( {header} ) {{ default 0.5 0.5; }}\n"
        for name, header in headers.items()
    )


def long_clauses(width, count):
    return f"p cnf {width} {count}\n" + (" ".join(map(str, range(1, width + 1))) + " 0\n") * count


HUGE = {
    "nodes.uai": "MARKOV 2000000000",
    "states.uai": "MARKOV 1 70000 0",
    "all-states.uai": "MARKOV 300 " + "65535 " * 300 + "0",
    "tables.uai": "MARKOV 1 2 1e12",
    "scope.uai": "MARKOV 1 2 1 33",
    "entries.uai": "MARKOV 3 999 999 999 1 3 0 1 2",
    "scope.bif": default_rows(40, 1),
    "entries.bif": default_rows(26, 1),
    "all-entries.bif": default_rows(25, 3),
    "nodes.cnf": "p cnf 2000000000 1\n1 0",
    "literals.cnf": long_clauses(21, 1),
    "all-entries.cnf": long_clauses(20, 65),
}


@pytest.mark.parametrize("name", HUGE)
def test_huge_declarations_are_refused_before_allocation(refusal, name):
    tracemalloc.start()
    try:
        assert "the limit is" in refusal(name, HUGE[name])
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


def test_decompression_stops_at_the_limit(refusal, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2**20)
    damaged_at_the_end = gzip.compress(b" " * 2**20) * 64 + b"junk"
    assert "limit of 1 MiB" in refusal("a.bif.gz", damaged_at_the_end)


@pytest.mark.parametrize("kind", TEXTS)
def test_a_truncated_file_is_refused(load, refusal, kind):
    text = TEXTS[kind].rstrip()
    # UAI has no closing mark, so a cut inside its last number cannot be seen.
    for length in range(len(text) - 2 * (kind == "uai")):
        assert refusal(f"a.{kind}", text[:length])


@pytest.mark.parametrize("kind", TEXTS)
def test_a_mutated_file_is_refused_or_gives_a_sound_network(load, kind):
    draw = random.Random(1)
    pieces = [*'{}()[]|;,"/*#%-.e019 \n', "", "", "nan", "1e999", "9" * 30, "table", "default"]
    loaded = 0
    for _ in range(600):
        text = TEXTS[kind]
        for _ in range(draw.randint(1, 3)):
            at = draw.randrange(len(text))
            text = text[:at] + draw.choice(pieces) + text[at + draw.randrange(3) :]
        try:
            network = load(f"a.{kind}", text)
        except InputError:
            continue
        loaded += 1
        for scope, values in network.tables:
            assert values.shape == tuple(len(network.states[node]) for node in scope)
            assert np.isfinite(values).all()
            assert values.min() >= 0
    assert 0 < loaded < 600


@pytest.mark.parametrize("start", ["", "variable a {", "probability ( a ) { ", "probability (a){("])
@pytest.mark.parametrize("unit", ["(", '"', '"" ', "/* ", "property ", "a ", "() ", ";", "c\n"])
def test_repetitive_junk_is_refused_in_linear_time(refusal, start, unit):
    began = time.process_time()
    assert refusal("junk", start + unit * 50_000 + "//")
    assert time.process_time() - began < 2  # hundredths if linear, a minute if quadratic


@pytest.mark.parametrize("parent", [lambda node: node - 1, lambda node: 0], ids=["chain", "hub"])
def test_deep_and_wide_networks(load, parent):
    count = 10_000
    text = "".join(f"variable n{node} {{ type discrete [2] {{ a, b }}; }}" for node in range(count))
    text += "probability ( n0 ) { table 1 0; }"
    for node in range(1, count):
        text += f"probability ( n{node} | n{parent(node)} ) {{ (a) 1 0; (b) 0 1; }}"
    assert load("big.bif", text).tables[-1].scope == (parent(count - 1), count - 1)


def test_loading_does_not_import_numba():
    code = "import sys, sgs_jit.formats.save; print('numba' in sys.modules)"
    root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root).strip() == b"False"

"""Feed each reader damaged files. Each must load soundly or be refused, promptly, in one line.

Run from the repository's root: python -m scripts.fuzz_formats --seconds 60
"""

import argparse
import random
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

from sgs_jit.formats.load import load_evidence, load_network
from sgs_jit.formats.tabular import read_table
from sgs_jit.model.errors import InputError
from tests.formats.samples import TEXTS, check_sound, mutated

ASIA = load_network("example:asia")
OTHERS = {
    "json": '{"xray": "yes", "smoke": "no"}',
    "evid": "1\n2 6 0 2 1\n",
    "csv": 'Cases\n\ncase;xray;smoke\n"a;b";yes;no\n;;\n2; no ;\n',
}


def read(kind, path):
    if kind == "csv":
        assert read_table(path, ASIA.names).header
    elif kind in OTHERS:
        assert all(state < 2 for state in load_evidence(ASIA, path).values())
    else:
        check_sound(load_network(path))


def fuzz(kind, texts, path, seconds, draw):
    """The numbers of files loaded and refused, and the longest time that one took."""
    loaded = refused = slowest = 0
    end = time.process_time() + seconds
    while (began := time.process_time()) < end:
        text = mutated(draw.choice(texts), draw)
        if draw.random() < 0.1:
            text = text[: draw.randrange(len(text) + 1)]
        path.write_bytes(text.encode())
        try:
            try:
                read(kind, path)
                loaded += 1
            except InputError as error:
                assert "\n" not in str(error)
                refused += 1
            slowest = max(slowest, time.process_time() - began)
            assert slowest < 10  # a few bytes of WCNF can rightly declare a million nodes
        except Exception:
            sys.exit(f"{traceback.format_exc()}\nThe {kind} file was {text!r}")
    return loaded, refused, slowest


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=[*TEXTS, *OTHERS], help="such as bif net")
    parser.add_argument("--seconds", type=float, default=60, help="CPU time for each reader")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--samples", type=Path, help="a folder with more files to start from")
    options = parser.parse_args()
    warnings.simplefilter("error")
    with tempfile.TemporaryDirectory() as folder:
        for kind in options.kinds:
            suffix = "xml" if kind == "xmlbif" else kind
            files = sorted(options.samples.glob(f"*.{suffix}")) if options.samples else []
            texts = [file.read_text(errors="replace") for file in files]
            texts = [text for text in texts if len(text) < 4000]
            texts += [(TEXTS | OTHERS)[kind]] * max(1, len(texts))
            path, draw = Path(folder, f"a.{kind}"), random.Random(options.seed)
            loaded, refused, slowest = fuzz(kind, texts, path, options.seconds, draw)
            print(f"{kind}: {loaded:,} loaded, {refused:,} refused, slowest {slowest:.3f} s")


if __name__ == "__main__":
    main()

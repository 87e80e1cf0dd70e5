"""Feed each reader damaged files. Each must load soundly or be refused, promptly, in one line.

Run from the repository's root: python -m scripts.fuzz_formats --seconds 60
"""

import argparse
import functools
import io
import random
import re
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from datetime import date
from pathlib import Path

import openpyxl

from sgs_jit.formats.load import load_evidence, load_network
from sgs_jit.formats.tabular import read_table
from sgs_jit.model.errors import InputError
from tests.formats.samples import TEXTS, check_sound, mutated

ASIA = load_network("example:asia")
OTHERS = {
    "json": '{"xray": "yes", "smoke": "no"}',
    "evid": "1\n2 6 0 2 1\n",
    "csv": 'Cases\n\ncase;xray;smoke\n"a;b";yes;no\n;;\n2; no ;\n',
    "xlsx": "",
}
CELL_PIECES = [
    *("XFD1048576", "ZZZ5", "A0", "A1:XFD1048576", "1048576", "99999999999", "-1", "1e308", "nan"),
    *("b", "d", "e", "n", "s", "str", "inlineStr", "hidden", "#N/A", "_xD800_", "_x0000_", ""),
]


@functools.cache
def workbook_parts():
    """The XML of a workbook with two sheets, each kind of cell, and a formula with its value."""
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["notes", "=1+1"])
    sheet = book.create_sheet("cases")
    for row in ["Cases"], [], ["case", "xray", "smoke"], [1.5, "yes", True], [date(2020, 1, 2), 4]:
        sheet.append(row)
    sheet["C5"] = "=B5"
    book.save(file)
    with zipfile.ZipFile(file) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    return {name: re.sub(r"<v ?/>|<v></v>", "<v>4</v>", text) for name, text in parts.items()}


def damaged_workbook(draw):
    """Mostly one value changed, since broken XML or a broken zip file is refused early."""
    parts, file = dict(workbook_parts()), io.BytesIO()
    name = draw.choice([*parts, *["xl/worksheets/sheet2.xml"] * len(parts)])
    text = parts[name]
    if draw.random() < 0.7:
        start, end = draw.choice(list(re.finditer(r'(?<==")[^"]*|(?<=>)[^<]+', text))).span()
        value = draw.choice([mutated(text[start:end], draw), draw.choice(CELL_PIECES)])
        parts[name] = text[:start] + value + text[end:]
    else:
        parts[name] = mutated(text, draw)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    data = bytearray(file.getvalue())
    if draw.random() < 0.1:
        data[draw.randrange(len(data))] = draw.randrange(256)
    return data


def damaged(kind, texts, draw):
    if kind == "xlsx":
        return damaged_workbook(draw)
    text = mutated(draw.choice(texts), draw)
    return (text[: draw.randrange(len(text) + 1)] if draw.random() < 0.1 else text).encode()


def read(kind, path):
    if kind in ("csv", "xlsx"):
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
        path.write_bytes(data := damaged(kind, texts, draw))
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
            sys.exit(f"{traceback.format_exc()}\nThe {kind} file was {bytes(data)!r}")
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

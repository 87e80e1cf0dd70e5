"""The files that `solve` writes: CSV that is safe to open, and the UAI competition's result."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from sgs_jit.formats.files import writing

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_FORMULA = re.compile(r"\s*[-+=@＝＋－＠]|[\t\r]")


def inert(cell: str) -> str:
    """With an apostrophe before what a spreadsheet would take for a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def csv_lines(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """Cells with `;` or a tab are quoted too, for the spreadsheets that split on those."""
    for row in rows:
        cells = [inert(cell) for cell in row]
        quoting: Any = csv.QUOTE_ALL if re.search(r"[;\t\r]", "".join(cells)) else csv.QUOTE_MINIMAL
        line = io.StringIO()
        csv.writer(line, lineterminator="\n", quoting=quoting).writerow(cells)
        yield line.getvalue()


class UaiResultFile:
    """A line `MPE`, the first explanation, and each better one after a line `-BEGIN-`."""

    def __init__(self, path: Path) -> None:
        self._path, self._separator = path, ""
        self._write("w", "MPE\n")

    def add(self, states: Sequence[int]) -> None:
        self._write("a", f"{self._separator}{' '.join(map(str, (len(states), *states)))}\n")
        self._separator = "-BEGIN-\n"

    def _write(self, mode: str, text: str) -> None:
        with writing(self._path), self._path.open(mode, encoding="ascii", newline="\n") as file:
            file.write(text)

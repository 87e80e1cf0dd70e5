"""Tables of text as people save them: CSV in any dialect, a workbook or a DataFrame."""

import csv
import io
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from sgs_jit.formats.files import blaming, decode_text, read_bytes
from sgs_jit.formats.workbook import Row, Sheet, read_sheets
from sgs_jit.model.errors import InputError
from sgs_jit.model.evidence import fold, value_text

_DELIMITERS = ",;\t"
_HEAD_ROWS = 50  # the header is among this many rows that are not blank
_END = "\0"  # no text holds it, so it comes back as a row of its own unless a quote is open
_FENCES = (["```"], ["```csv"])  # round a table pasted from Markdown
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


class TextTable(NamedTuple):
    """A row may have fewer or more cells than the header, and a header cell may be blank."""

    header: list[str]
    rows: list[Row]


def read_table(source: Any, columns: Iterable[str]) -> TextTable:
    """Read a path or a DataFrame. `columns` are names that may stand in the header.

    Cells are stripped and never converted. A file's blank rows and columns are dropped, while a
    DataFrame keeps every row. Errors name the file.
    """
    if hasattr(source, "columns") and hasattr(source, "isna"):
        return _read_frame(source)
    if not isinstance(source, str | os.PathLike) or source == "":
        shown = repr(source) if isinstance(source, str) else f"a {type(source).__name__}"
        raise InputError(f"{shown} is not a table. Give a CSV or .xlsx file, or a DataFrame.")
    known = {fold(name) for name in columns}
    with blaming(os.fspath(source)):
        data = read_bytes(Path(os.path.expanduser(source)))
        if data.startswith(_OLD_EXCEL):
            raise InputError("this is an old or locked Excel file. Save it as .xlsx or CSV.")
        if data.startswith(_ZIP):
            sheets = read_sheets(data) or [Sheet([], None)]
            rows, unsaved = max(sheets, key=lambda sheet: _fit(sheet.rows, known))
            if unsaved:
                raise InputError(
                    f"cell {unsaved} holds a formula with no saved value. Open the workbook in a "
                    "spreadsheet program and save it, or write the value itself."
                )
        else:
            text = decode_text(data)
            best = max(_DELIMITERS, key=lambda own: _fit(_head(text, own), known))
            rows = list(_records(text, best))
        if not any(cell.strip(_DELIMITERS) for row in rows for cell in row.cells):
            raise InputError("the table is empty. Check that it was saved.")
        at = _header_position(rows[:_HEAD_ROWS], known)
        return _without_blank_columns(rows[at].cells, rows[at + 1 :])


def _records(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(
        chain(io.StringIO(text), [_END]), delimiter=delimiter, skipinitialspace=True
    )
    line = 1
    with suppress(csv.Error):  # a cell of 128 KiB, which an open quote soon makes
        for cells in reader:
            if cells == [_END]:
                return
            if cells and cells[-1].endswith(_END):
                break
            stripped = [cell.strip() for cell in cells]
            if any(stripped) and stripped not in _FENCES:
                yield Row(line, stripped)
            line = reader.line_num + 1
    raise InputError(f'line {line}: a cell never ends. Close its quote ("), or shorten it.')


def _head(text: str, delimiter: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(InputError):  # it may be the wrong delimiter's fault
        rows.extend(islice(_records(text, delimiter), _HEAD_ROWS))
    return rows


def _width(row: Row) -> int:
    return sum(map(bool, row.cells))


def _matches(row: Row, known: set[str]) -> int:
    return len(known.intersection(map(fold, row.cells)))


def _header_position(rows: Sequence[Row], known: set[str]) -> int:
    """The first row with a known name, unless it is a title that happens to hold one."""
    for at, row in enumerate(rows):
        if not (matches := _matches(row, known)):
            continue
        if all(cell.isdigit() for cell in row.cells if cell in known):
            # UAI's nodes and states are both numbers: these may be data under a misspelt header.
            if at and _width(rows[at - 1]) >= max(2, _width(row)):
                return at - 1
            return at
        # Data may name nodes too, so a title must be narrower, by more than an unnamed index.
        rivals = [own for own in rows[at + 1 : at + 3] if _matches(own, known) > matches]
        if not any(_width(row) < max(2, _width(own) - 1) for own in rivals):
            return at
    # Nothing is known, so the caller will suggest names for the first row of the usual length.
    usual = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    full = [at for at, row in enumerate(rows) if len(row.cells) == usual]
    return next((at for at in full if _width(rows[at]) >= min(2, usual)), full[0])


def _fit(rows: Sequence[Row], known: set[str]) -> tuple[int, int]:
    """How well a delimiter or a sheet suits: the header's known names, then its cells."""
    if not rows:
        return -1, 0
    header = rows[_header_position(rows[:_HEAD_ROWS], known)]
    return _matches(header, known), len(header.cells)


def _without_blank_columns(header: list[str], rows: list[Row]) -> TextTable:
    blank = [
        at
        for at, name in enumerate(header)
        if not name and not any(at < len(cells) and cells[at] for _, cells in rows)
    ]
    for cells in chain([header], (row.cells for row in rows)):
        for at in reversed(blank):
            del cells[at : at + 1]
        while len(cells) > len(header) and not cells[-1]:
            cells.pop()
    return TextTable(header, rows)


def _read_frame(frame: Any) -> TextTable:
    columns = []
    for _, column in frame.items():  # a column at a time keeps each one's type
        pairs = zip(column.to_numpy(), column.isna(), strict=True)
        columns.append(["" if missing else value_text(value).strip() for value, missing in pairs])
    rows = [Row(line, list(cells)) for line, cells in enumerate(zip(*columns, strict=True), 1)]
    return TextTable([value_text(name).strip() for name in frame.columns], rows)

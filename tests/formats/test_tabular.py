import gzip
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from sgs_jit.formats.tabular import read_table
from sgs_jit.model.errors import InputError

COLUMNS = ["asia", "xray", "durée"]


def read(tmp_path, content, columns=COLUMNS):
    path = tmp_path / "table.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, columns)


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("title", ["", "asia", "Cases, asia; March||", "sep=;"])
def test_every_dialect_gives_the_same_text(tmp_path, delimiter, encoding, title):
    text = f'{title}\r\n\r\n XRay |durée|\r\nNA| "04" |\r\n||\r\nNone|"a,b;€"|\r\n|True|'
    header, rows = read(tmp_path, text.replace("|", delimiter).encode(encoding))
    assert header == ["XRay", "durée"]
    assert rows == [(4, ["NA", "04"]), (6, ["None", "a,b;€"]), (7, ["", "True"])]


def test_a_markdown_fence_is_no_row(tmp_path):
    assert read(tmp_path, "```csv\nxray\nyes\n```\n") == (["xray"], [(3, ["yes"])])


def test_ragged_rows_are_returned_with_their_first_lines(tmp_path):
    _, rows = read(tmp_path, gzip.compress(b'asia,xray\na\n"b\nc",d,e\nf,g'))
    assert rows == [(2, ["a"]), (3, ["b\nc", "d", "e"]), (5, ["f", "g"])]


@pytest.mark.parametrize(
    ("text", "columns", "header"),
    [
        ("Title\nasya;xrey\nyes;no\n", COLUMNS, ["asya", "xrey"]),
        ("Title,\nasya,xrey\nyes,no\n", COLUMNS, ["asya", "xrey"]),
        ("Title\nxray\nyes\n", COLUMNS, ["xray"]),
        ("case,2\n1,0\n", "012", ["case", "2"]),
        ("x1,x2\n1,0\n", "012", ["x1", "x2"]),
        (",xray\n0,yes\n", COLUMNS, ["", "xray"]),
    ],
)
def test_the_header_is_found(tmp_path, text, columns, header):
    assert read(tmp_path, text, columns).header == header


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('asia,xray\nyes,no\n"yes,no\nno,no\n', "line 3: a cell never ends"),
        (",,\n,,\n", "table.csv: the table is empty"),
        ("", "empty"),
        (b"PK\x03\x04 cut off", "damaged workbook"),
        (b"\xd0\xcf\x11\xe0", "old or locked Excel"),
    ],
)
def test_bad_files_are_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_a_workbook_gives_the_sheet_with_known_names(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["notes", "on", "the", "cases"])
    sheet = book.create_sheet()
    for row in [["Title"], [], [None, "asia", "xray"], [None, 4.0, True], [None, "04"]]:
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx", COLUMNS)
    assert table == (["asia", "xray"], [(4, ["4", "True"]), (5, ["04", ""])])


def workbook_with_formula(path, saved, *, calculated):
    """Cell B2 of the cases is a formula, and `saved` stands for its type and value."""
    book = openpyxl.Workbook()
    book.active.append(["notes", "=1+1"])
    sheet = book.create_sheet("cases")
    sheet.append(["asia", "xray"])
    sheet.append(["yes", "=A2"])
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    kind, value = saved
    cell = f'<c r="B2" t="{kind}"><f>A2</f><v>{value}</v></c>'
    name = "xl/worksheets/sheet2.xml"
    parts[name] = re.sub('<c r="B2".*?</c>', cell, parts[name])
    if calculated:
        parts["xl/workbook.xml"] = parts["xl/workbook.xml"].replace('fullCalcOnLoad="1"', "")
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return path


@pytest.mark.parametrize("saved", [("str", "yes"), ("str", ""), ("n", "0")])
def test_a_formula_gives_its_saved_value(tmp_path, saved):
    path = workbook_with_formula(tmp_path / "t.xlsx", saved, calculated=True)
    assert read_table(path, COLUMNS).rows == [(2, ["yes", saved[1]])]


@pytest.mark.parametrize("saved", [("n", ""), ("n", "0")])
def test_a_formula_that_was_never_calculated_is_refused(tmp_path, saved):
    path = workbook_with_formula(tmp_path / "t.xlsx", saved, calculated=False)
    with pytest.raises(InputError, match="cell B2 of the sheet 'cases' holds a formula"):
        read_table(path, COLUMNS)


def test_a_workbook_is_measured_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr("sgs_jit.model.limits.MAX_UNPACKED_BYTES", 2**20)
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", " " * 2**21)
    with pytest.raises(InputError, match="limit of 1 MiB"):
        read_table(tmp_path / "t.xlsx", COLUMNS)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([(9, 1)], "past the end of its sheet"),
        ([(row, 400) for row in range(2, 5)], "or more cells"),
    ],
)
def test_the_blanks_that_a_sheet_implies_are_limited(tmp_path, monkeypatch, cells, message):
    monkeypatch.setattr("sgs_jit.model.limits.MAX_SHEET_ROWS", 8)
    monkeypatch.setattr("sgs_jit.model.limits.MAX_CELLS", 1000)
    book = openpyxl.Workbook()
    book.active.append(["asia", "xray"])
    for row, column in cells:
        book.active.cell(row, column).number_format = "0.0"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "t.xlsx", COLUMNS)


def test_a_workbook_with_entities_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>')
    with pytest.raises(InputError, match="entities"):
        read_table(tmp_path / "t.xlsx", COLUMNS)


def test_a_data_frame_keeps_every_row():
    frame = pd.DataFrame(
        {"a": [4, np.nan], 7: [True, None], "c": ["NA", pd.NA], "d": np.float32([0.1, np.nan])}
    )
    header, rows = read_table(frame, [])
    assert header == ["a", "7", "c", "d"]
    assert rows == [(1, ["4", "True", "NA", "0.1"]), (2, [""] * 4)]


@pytest.mark.parametrize("first", ["id", ""])
def test_a_row_that_names_more_nodes_than_the_header_is_still_data(tmp_path, first):
    file = tmp_path / "cases.csv"
    file.write_text(f"{first},xray,suspected,alternative\n1,yes,lung,tub\n2,no,,\n")
    table = read_table(file, ["xray", "lung", "tub"])
    assert (table.header[1], len(table.rows)) == ("xray", 2)

"""The per-run report of UBCSAT (Tompkins and Hoos), as a table."""

import re

from sgs_jit.formats.tabular import Row, TextTable
from sgs_jit.model.errors import InputError

_COLUMNS = re.compile(r"#\s*Output Columns:\s*\|(.*)\|")
_OPTION = re.compile(r"#\s+(-\w+) +(\S.*?)\s*$")
_BARE_ROW = re.compile(r" *\d+ [01] +[\d.]+ +\d+ +\d+ *")  # the default columns under -rclean
_DEFAULT = ["run", "found", "best", "beststep", "steps"]
_RESTARTS = ("-srestart", "-prestart", "-drestart")
_NAMED = ("-alg", "-v", "-cutoff", *_RESTARTS)


def is_ubcsat(text: str) -> bool:
    head = text[:20_000].lstrip("\n")
    return bool(_COLUMNS.search(head) or _BARE_ROW.fullmatch(head.partition("\n")[0]))


def parse_ubcsat(text: str) -> tuple[TextTable, dict[str, str]]:
    """The `found` and `steps` of each run, and the main options. Reports may follow each other."""
    lines = text.split("\n")
    columns = None if _COLUMNS.search(text) else _DEFAULT
    rows: list[Row] = []
    options: dict[str, str] = {}
    for number, line in enumerate(lines, 1):
        cells = line.split()
        if found := _COLUMNS.match(line):
            names = found[1].split("|")
            # The RTD report repeats the successful runs, without saying so of each.
            columns = names if {"found", "steps"} <= set(names) and "prob" not in names else None
        elif (option := _OPTION.match(line)) and option[1] in _NAMED:
            if options.setdefault(option[1], option[2]) != option[2] and option[1] != "-cutoff":
                raise InputError(
                    f"line {number}: {option[1]} changes from {options[option[1]]} to {option[2]}, "
                    "so these are different experiments. Give each its own file."
                )
        elif columns and cells and cells[0][0].isdigit():
            if len(cells) != len(columns):
                raise InputError(
                    f"line {number}: a run should have {len(columns)} columns, not {len(cells)}. "
                    "Check that the file is whole, and write other reports to their own files."
                )
            if number == len(lines) and rows and len(line) < len(lines[rows[-1].line - 1].rstrip()):
                raise InputError(f"line {number}: the file ends inside a run. Remove that line.")
            rows.append(Row(number, [cells[columns.index(name)] for name in ("found", "steps")]))
    if not rows:
        raise InputError(
            "this UBCSAT output lists no runs with the columns found and steps. "
            "Run it with -r out FILE run,found,steps."
        )
    shown = {name: value for name, value in options.items() if value != "0"}
    return TextTable(["found", "steps"], rows), shown


def restarts_itself(options: dict[str, str]) -> bool:
    return any(name in options for name in _RESTARTS)

"""Other solvers' run lengths: a table with a row for each run, or UBCSAT's report."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any, NamedTuple

from sgs_jit.formats import ubcsat
from sgs_jit.formats.files import blaming, read_text
from sgs_jit.formats.tabular import Row, TextTable, read_table
from sgs_jit.model.errors import InputError, listing, suggestion
from sgs_jit.model.evidence import fold

LONGEST = 2**47
SUCCEEDED, CENSORED, GAVE_UP = range(3)

# Column -> unit, the likeliest first. A length in WHOLE_COST counts the run's start too.
_UNITS = {
    **dict.fromkeys(("flips", "flip length", "num flips", "n flips", "total flips"), "flips"),
    **dict.fromkeys(("steps", "search steps", "num steps", "n steps", "total steps"), "steps"),
    **dict.fromkeys(("run length", "runlength", "length"), "steps"),
    **dict.fromkeys(("evaluations", "evals", "fitness evaluations", "nfe"), "evaluations"),
    **{name: name for name in ("operations", "iterations")},
}
_WHOLE_COST = ("evaluations", "operations")
_SUCCESS_COLUMNS = ("succeeded", "success", "successful", "solved", "found", "event", "observed")
_FAILURE_COLUMNS = ("censored", "timeout", "timed out", "cut off", "failed")
_WORD_COLUMNS = ("outcome", "status", "result")
_FLAG_COLUMNS = (*_SUCCESS_COLUMNS, *_FAILURE_COLUMNS, "unsolved", "gave up")
_OUTCOME_COLUMNS = (*_WORD_COLUMNS, *_FLAG_COLUMNS)
_LIMIT_COLUMNS = ("cutoff", "limit", "budget", "max flips", "max steps")
_COUNT_COLUMNS = ("count", "counts", "frequency", "freq")
_SOLVER_COLUMNS = ("solver", "algorithm", "alg", "configuration")
_NETWORK_COLUMNS = ("instance", "network", "problem")

_TRUE = ("1", "true", "t", "yes", "y", "1.0", "1,0")
_FALSE = ("0", "false", "f", "no", "n", "0.0", "0,0")
_WORDS = {
    **dict.fromkeys((*_SUCCESS_COLUMNS, "sat", "satisfiable", "optimal", "ok"), SUCCEEDED),
    **dict.fromkeys((*_FAILURE_COLUMNS, "cutoff", "unknown", "unsolved", "fail"), CENSORED),
    **dict.fromkeys(("gave up", "converged", "stuck"), GAVE_UP),
}
_NO_LENGTH = ("", "na", "n/a", "nan", "inf", "null", "none", "-")
_TOTALS = ("total", "totals", "grand total", "sum", "mean", "average", "median")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.'’_ \xa0\u202f])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]0+)?")


class RunLengths(NamedTuple):
    name: str
    lengths: tuple[list[int], list[int], list[int]]  # by outcome
    unit: str
    start: int  # the operations that a run spends beside its length
    solver: str
    settings: dict[str, str]
    notes: list[str]  # how the file was understood


def _key(name: str) -> str:
    return " ".join(re.sub(r"[_.#?]|(?<=\w)-", " ", name).casefold().split())


def _column_key(name: str) -> str:
    return re.sub(r"^(?:is|was|has) ", "", _key(name))


def _spellings(names: Sequence[str]) -> list[str]:
    return [name.replace(" ", joint) for name in names for joint in " _.-"]


def _cell(row: Row, at: int) -> str:
    return row.cells[at] if at < len(row.cells) else ""


def _find(header: list[str], name: str, option: str) -> int:
    places = [at for at, own in enumerate(header) if _key(own) == _key(name)]
    if len(places) > 1:
        raise InputError(f"two columns are named {name!r}. Rename one.")
    if not places:
        raise InputError(
            f"{option} names the column {name!r}, but the columns are {listing(header)}."
            + suggestion(name, header)
        )
    return places[0]


def _first(header: list[str], names: Sequence[str]) -> int | None:
    spelt = {_column_key(own): own for own in header}
    return next((_find(header, spelt[name], "") for name in names if name in spelt), None)


def _is_flag(rows: list[Row], at: int) -> bool:
    return all(_cell(row, at).casefold() in _TRUE + _FALSE for row in rows)


def _outcome_column(header: list[str], rows: list[Row]) -> int | None:
    """Words say most, but a number under `result` or `status` may be anything."""
    words, flags = _first(header, _WORD_COLUMNS), _first(header, _FLAG_COLUMNS)
    if words is None or flags is None:
        return flags if words is None else words
    cells = {_cell(row, words) for row in rows}
    return words if all(_key(cell) in _WORDS for cell in cells) else flags


def _doubts(header: list[str], rows: list[Row], outcome_at: int | None) -> Iterator[str]:
    """About columns that the reading passes over or guesses at."""
    for at, name in enumerate(header):
        key = _column_key(name)
        if key in _COUNT_COLUMNS:
            yield f"The column {name!r} is not read: each row counts as one run."
        elif at == outcome_at and key in _WORD_COLUMNS and _is_flag(rows, at):
            yield f"In {name!r}, 1 or true is read as a success. If it is not, name it 'failed'."
        elif outcome_at is None and key in _LIMIT_COLUMNS:
            yield f"The column {name!r} is not read. Runs are censored by --cutoff."
        elif outcome_at is None and len(rows) > 2 and _is_flag(rows, at) and key not in _UNITS:
            yield f"If the column {name!r} holds outcomes, name it 'solved' or 'censored'."


def _number_reader(cells: Sequence[str]) -> Callable[[str], int | None]:
    """A mark before three digits groups them if the column as a whole leaves no doubt."""
    grouped = [
        found for cell in cells if not cell.isdigit() and (found := _GROUPED.fullmatch(cell))
    ]
    twice = any(len(re.findall("[.,]", found[0])) > 1 for found in grouped)
    plain = any(cell.isdigit() for cell in cells)
    fractions = not all(found[0].endswith("000") for found in grouped)
    for found in grouped:
        if not (found[1] not in ",." or twice or plain or (fractions and found[1] == ",")):
            raise InputError(
                f"the length {found[0]!r} may have decimals or grouped thousands. "
                "Write lengths as plain whole numbers."
            )

    def read(cell: str) -> int | None:
        if found := _GROUPED.fullmatch(cell):
            cell = cell.replace(found[1], "")
        try:
            value = Decimal(cell.replace(",", "."))
        except InvalidOperation:
            return None
        whole = value.is_finite() and 0 <= value <= LONGEST and value == value.to_integral_value()
        return int(value) if whole else None

    return read


def _outcome(cell: str, column: str, line: int) -> int:
    if cell.casefold() in _TRUE + _FALSE:
        if_true = _WORDS.get(_column_key(column), SUCCEEDED)
        if cell.casefold() in _TRUE:
            return if_true
        return CENSORED if if_true == SUCCEEDED else SUCCEEDED
    if _key(cell) not in _WORDS:
        raise InputError(
            f"line {line}: {cell!r} in the column {column!r} is not an outcome. "
            "Write true or false, or one of succeeded, censored and gave up."
        )
    return _WORDS[_key(cell)]


def _chosen_rows(table: TextTable, where: Mapping[str, str], notes: list[str]) -> list[Row]:
    header, rows = table
    for row in rows:
        if len(row.cells) > len(header):
            raise InputError(
                f"line {row.line}: there are {len(row.cells)} cells under {len(header)} names. "
                "Quote any cell that holds the delimiter."
            )
    while rows and _key(_cell(rows[-1], 0)).rstrip(":") in _TOTALS:
        notes.append(f"Line {rows[-1].line} is a summary, not a run, and was left out.")
        rows = rows[:-1]
    for name, value in where.items():
        at = _find(header, name, "--where")
        known = sorted({_cell(row, at) for row in rows})
        if value not in known:
            raise InputError(f"no run has {name}={value}. The values are {listing(known)}.")
        rows = [row for row in rows if _cell(row, at) == value]
    if not rows:
        raise InputError("the table has a header but no runs. Check that it was saved whole.")
    return rows


def _pooling(header: list[str], rows: list[Row]) -> Iterator[str]:
    for at, name in enumerate(header):
        grouping = _key(name) in _SOLVER_COLUMNS + _NETWORK_COLUMNS
        if grouping and len(kinds := {_cell(row, at) for row in rows}) > 1:
            yield (
                f"Runs of {len(kinds):,} values of {name!r} are pooled, as if each restart drew "
                f"anew. Choose one, as in --where '{name}={min(kinds)}'."
            )


def _lengths(
    header: list[str], rows: list[Row], length_at: int, outcome_at: int | None, cutoff: int | None
) -> tuple[list[int], list[int], list[int]]:
    cells = [_cell(row, length_at) for row in rows]
    read = _number_reader([cell.lstrip("> ").rstrip("+") for cell in cells])
    lengths: tuple[list[int], list[int], list[int]] = [], [], []
    quit_at = _first(header, ["gave up"])
    known: dict[str, int] = {}
    for row, cell in zip(rows, cells, strict=True):
        outcome = SUCCEEDED
        if outcome_at is not None:
            if (word := _cell(row, outcome_at)) not in known:
                known[word] = _outcome(word, header[outcome_at], row.line)
            outcome = known[word]
        if quit_at is not None and _cell(row, quit_at).casefold() in _TRUE:
            outcome = GAVE_UP
        length = read(cell.lstrip("> ").rstrip("+"))
        if cell.startswith(">") or cell.endswith("+"):  # as R prints a censored length
            outcome = CENSORED
        unfinished = cell.casefold() in _NO_LENGTH or _WORDS.get(_key(cell)) == CENSORED
        if length is None and unfinished and (outcome_at is None or outcome == CENSORED):
            if cutoff is None:
                raise InputError(
                    f"line {row.line}: the run has no length ({cell!r}). If it was cut off, write "
                    "the length that it reached, or give the limit with --cutoff."
                )
            length = cutoff
        if length is None:
            raise InputError(
                f"line {row.line}: {cell!r} in the column {header[length_at]!r} is not a whole "
                f"number from 0 to {LONGEST:,}. Give times in a small unit, such as microseconds."
            )
        if cutoff is not None and length >= cutoff + (outcome_at is not None):
            length, outcome = cutoff, CENSORED
        lengths[outcome].append(length)
    return lengths


def _interpret(
    table: TextTable,
    column: str | None,
    cutoff: int | None,
    where: Mapping[str, str],
    *,
    pooled: bool = True,
) -> RunLengths:
    if len(table.header) == 1 and re.fullmatch(r">?[\d.]+(e\+?\d+)?\+?", table.header[0], re.I):
        first = Row(max(table.rows[0].line - 1, 1) if table.rows else 1, table.header)
        table = TextTable(["length"], [first, *table.rows])  # a bare list of lengths
    header, notes = table.header, list[str]()
    length_at = _find(header, column, "--column") if column else _first(header, list(_UNITS))
    if length_at is None:
        raise InputError(
            f"none of the columns ({listing(header)}) is known to hold run lengths. "
            "Name it flips, steps or evaluations, or choose it with --column."
        )
    rows = _chosen_rows(table, where, notes)
    notes += _pooling(header, rows) if pooled else ()
    outcome_at = _outcome_column(header, rows)
    lengths = _lengths(header, rows, length_at, outcome_at, cutoff)
    notes += _doubts(header, rows, outcome_at)
    reading = f"Lengths are from the column {header[length_at]!r}"
    if outcome_at is not None:
        reading += f" and outcomes from {header[outcome_at]!r}."
    elif cutoff is not None:
        reading += f", and runs that reached {cutoff:,} are censored."
    else:
        reading += ". No column gives outcomes, so runs count as successes."
        longest, times = max(Counter(lengths[SUCCEEDED]).items(), default=(0, 0))
        if times > 1 and not lengths[CENSORED]:
            notes.append(
                f"{times:,} runs share the greatest length. If they were cut off there, say so "
                f"with --cutoff {longest}."
            )
    unit = _UNITS.get(_key(header[length_at]), header[length_at])
    start = int(unit not in _WHOLE_COST or any(0 in own for own in lengths))
    return RunLengths("table", lengths, unit, start, "other", dict(where), [reading, *notes])


def _ubcsat_text(path: Path) -> str | None:
    try:
        text = read_text(path)
    except InputError:  # a workbook, or a fault that `read_table` will name
        return None
    return text if ubcsat.is_ubcsat(text) else None


def _read(
    source: Any, column: str | None, where: Mapping[str, str]
) -> tuple[str, TextTable, dict[str, str] | None]:
    """The source's name, its table, and UBCSAT's options if that wrote it."""
    is_path = isinstance(source, str | os.PathLike)
    name = os.fspath(source) if is_path else "table"
    if is_path and (text := _ubcsat_text(Path(os.path.expanduser(name)))) is not None:
        with blaming(name):
            return name, *ubcsat.parse_ubcsat(text)
    names = _spellings([*_UNITS, *_OUTCOME_COLUMNS])
    return name, read_table(source, [*names, *where, *([column] if column else [])]), None


def _from_ubcsat(runs: RunLengths, options: dict[str, str]) -> RunLengths:
    notes = ["UBCSAT counts the initialization as a step, so steps are operations."]
    if ubcsat.restarts_itself(options):
        notes.append("These runs restart by themselves; a cutoff here would come on top of that.")
    start = int(any(0 in own for own in runs.lengths))
    return runs._replace(start=start, solver="ubcsat", settings=options, notes=notes)


def read_run_lengths(
    source: Any,
    *,
    column: str | None = None,
    cutoff: int | None = None,
    where: Mapping[str, str] | None = None,
) -> RunLengths:
    """From a file or a DataFrame. Runs past `cutoff` are censored there."""
    name, table, options = _read(source, column, where or {})
    with blaming(name):
        runs = _interpret(table, column, cutoff, where or {})._replace(name=name)
    return runs if options is None else _from_ubcsat(runs, options)


class Groups(NamedTuple):
    name: str
    runs: dict[tuple[str, str], RunLengths]  # by solver and network, each "" if not named
    filtered: set[str]  # the names in `where` that are columns
    notes: list[str]


def _group_name(row: Row, places: Sequence[int], header: Sequence[str]) -> str:
    cells = [_cell(row, at) for at in places]
    if cells and not any(cells):
        raise InputError(
            f"line {row.line}: the run has no {header[places[0]]!r}. Fill it in on every row."
        )
    return " ".join(filter(None, cells))


def _split(table: TextTable, where: Mapping[str, str]) -> dict[tuple[str, str], list[Row]]:
    places = [
        [at for at, name in enumerate(table.header) if _key(name) in names]
        for names in (_SOLVER_COLUMNS, _NETWORK_COLUMNS)
    ]
    groups: dict[tuple[str, str], list[Row]] = defaultdict(list)
    spellings: dict[tuple[int, str], str] = {}  # the first of each name stands for the rest
    for row in _chosen_rows(table, where, []):
        cells = enumerate(_group_name(row, own, table.header) for own in places)
        solver, network = (spellings.setdefault((at, fold(cell)), cell) for at, cell in cells)
        groups[solver, network].append(row)
    return groups


def read_groups(
    source: Any, *, column: str | None, cutoff: int | None, where: Mapping[str, str]
) -> Groups:
    """As `read_run_lengths`, but split by the columns that name solvers and networks.

    A name in `where` that is no column is passed over.
    """
    name, table, options = _read(source, column, where)
    keys = set(map(_key, table.header)) if options is None else set()
    where = {own: value for own, value in where.items() if _key(own) in keys}
    with blaming(name):
        # Reading the table whole first gives its faults and notes once.
        whole = _interpret(table, column, cutoff, where, pooled=False)
        if options is not None:
            whole = _from_ubcsat(whole, options)
        groups = _split(table, where)
        runs = dict.fromkeys(groups, whole)
        for group, rows in groups.items() if len(groups) > 1 else ():
            own = _interpret(TextTable(table.header, rows), column, cutoff, {})
            runs[group] = own._replace(start=whole.start)
    return Groups(name, runs, set(where), whole.notes)

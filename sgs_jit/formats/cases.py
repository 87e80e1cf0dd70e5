"""Tables of cases: a row for each case and a column for each observed node."""

import os
import re
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from sgs_jit.formats.files import blaming
from sgs_jit.formats.tabular import Row, TextTable, read_table
from sgs_jit.model.errors import InputError, listing, suggestion
from sgs_jit.model.evidence import Observations, value_text
from sgs_jit.model.network import Evidence, Network

# What R, pandas and Weka write for a missing value. A state of that name comes first.
MISSING = {"na", "n/a", "#n/a", "nan", "<na>", "?"}
_WHOLE = re.compile(r"(-?\d+)\.0+")  # pandas writes 4 as 4.0 in a column with blanks
HINTS = 20  # columns for which a near name is looked up


class Case(NamedTuple):
    line: int
    columns: dict[str, str]  # those that name no node
    cells: dict[str, str]  # the others that are not blank, by node
    evidence: Evidence
    fault: str | None


class Cases(NamedTuple):
    rows: list[Case]
    note: str | None  # on the columns that name no node, and on blank rows


def unique_name(name: str, taken: Iterable[str]) -> str:
    known = set(taken)
    while name in known:
        name += "_"
    return name


def _from_mappings(source: Iterable[Any]) -> TextTable:
    texts = []
    for number, case in enumerate(source, 1):
        if not isinstance(case, Mapping):
            raise InputError(f"case {number} is not a mapping from nodes to states. Give a dict.")
        texts.append({str(k): "" if v is None else value_text(v).strip() for k, v in case.items()})
    header = list(dict.fromkeys(name for text in texts for name in text))
    rows = [Row(line, [own.get(name, "") for name in header]) for line, own in enumerate(texts, 1)]
    return TextTable(header, rows)


def _state(known: Observations, node: int, text: str) -> int | None:
    state = known.match_state(node, text)
    if state is None and (whole := _WHOLE.fullmatch(text)):
        state = known.match_state(node, whole[1])
    if state is None and text.casefold() not in MISSING:
        return known.find_state(node, text)
    return state


def _case(
    known: Observations, common: Evidence, nodes: dict[int, int], others: dict[int, str], row: Row
) -> Case:
    width, names = len(nodes) + len(others), known.network.names
    cells = row.cells + [""] * (width - len(row.cells))
    written = {node: cells[at] for at, node in nodes.items() if cells[at]}
    known.evidence, faults = dict(common), []
    if len(cells) > width:
        faults.append(
            f"the row has {len(cells)} cells and the header {width}. "
            "Put quotes around any cell that holds the delimiter."
        )
    for node, text in written.items() if not faults else ():
        try:
            if (state := _state(known, node, text)) is not None:
                known.observe(node, state)
        except InputError as error:
            faults.append(str(error))
    return Case(
        line=row.line,
        columns={name: cells[at] for at, name in others.items()},
        cells={names[node]: text for node, text in written.items()},
        evidence=known.evidence,
        fault=f"line {row.line}: {' Also, '.join(faults[:3])}" if faults else None,
    )


def read_cases(source: Any, network: Network, common: Evidence) -> Cases:
    """From a file, a DataFrame or mappings. Each case gets the `common` evidence too."""
    is_file = isinstance(source, str | os.PathLike)
    if is_file or hasattr(source, "columns"):
        header, rows = read_table(source, network.names)
    elif isinstance(source, Iterable) and not isinstance(source, Mapping | bytes):
        header, rows = _from_mappings(source)
    else:
        raise InputError("cases must be a file, a DataFrame or a list of mappings.")
    known = Observations(network)
    columns: dict[int, int] = {}  # by node
    others: dict[int, str] = {}
    with blaming(os.fspath(source) if is_file else "cases"):
        for at, name in enumerate(header):
            node = known.match_node(name)
            if node is None:
                others[at] = unique_name(name, others.values())
            elif columns.setdefault(node, at) != at:
                raise InputError(f"two columns name node {network.names[node]!r}. Keep one.")
        hints = "".join(
            hint.replace(" Did you mean", f" For {name!r}, did you mean")
            for name in header[:HINTS] if known.match_node(name) is None
            if (hint := suggestion(name, network.names))
        )  # fmt: skip
        if header and not columns:
            raise InputError(
                f"no column names a node of {network.source}.{hints} "
                f"Head the columns with its nodes: {listing(network.names)}."
            )
        if is_file and not rows:
            raise InputError("the table has a header and no cases. Add a row for each case.")
    nodes = {at: node for node, at in columns.items()}
    shown = listing([repr(name) for name in others.values()])
    notes = [f"Columns that name no node are carried through: {shown}.{hints}"] if others else []
    skipped = [
        str(line)
        for row, following in pairwise(rows)
        for line in range(row.line + 1 + "".join(row.cells).count("\n"), following.line)
    ]
    if skipped:
        notes.append(
            f"Blank rows are skipped (lines {listing(skipped)}). To keep a case with nothing "
            "observed, add a column of ids."
        )
    note = " ".join(notes) or None
    return Cases([_case(known, common, nodes, others, row) for row in rows], note)

"""Tables for a terminal, for Markdown and for LaTeX. Whatever a cell holds, it stays text."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sgs_jit.report.text import printable

# Markup, raw HTML, entities, maths, and what GitHub would turn into a link or a mention.
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$@#^{}]|:(?=\S)|(?<=www)\.", re.I)
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # after \\ or a rule these would be its argument
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
)


class Table(NamedTuple):
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str  # l or r for each column

    def without_blank_columns(self) -> "Table":
        kept = [at for at in range(len(self.header)) if any(row[at] for row in self.rows)]
        header, align, *rows = (
            [row[at] for at in kept] for row in (self.header, self.align, *self.rows)
        )
        return Table(self.caption, header, rows, "".join(align))


def plain(table: Table) -> Iterator[str]:
    rows = [[printable(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, widths, table.align, strict=True)
        yield "  ".join(c.ljust(w) if side == "l" else c.rjust(w) for c, w, side in cells).rstrip()


def markdown_text(text: str) -> str:
    escaped = _MARKDOWN.sub(lambda found: f"\\{found[0]}", printable(text))
    return escaped.replace("\\<", "&lt;")  # some renderers ignore the backslash before a tag


def markdown(table: Table) -> Iterator[str]:
    yield from (markdown_text(table.caption), "")
    rule = ["---" if side == "l" else "--:" for side in table.align]
    header, *rows = ([markdown_text(cell) for cell in row] for row in (table.header, *table.rows))
    yield from (f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def latex_text(text: str) -> str:
    return re.sub(r"([-',])(?=\1)", r"\1{}", printable(text).translate(_LATEX))  # no ligatures


def latex(table: Table, notes: Sequence[str] = ()) -> Iterator[str]:
    """A float that needs the booktabs package."""
    header, *rows = (
        " & ".join(map(latex_text, row)) + r" \\" for row in (table.header, *table.rows)
    )
    yield from (r"\begin{table}", r"\centering\small", rf"\caption{{{latex_text(table.caption)}}}")
    yield from (rf"\begin{{tabular}}{{{table.align}}}", r"\toprule", header, r"\midrule", *rows)
    yield from (r"\bottomrule", r"\end{tabular}")
    yield from (rf"\par{{\footnotesize {latex_text(note)}}}" for note in notes)
    yield r"\end{table}"

"""DIMACS CNF."""

import re
from collections.abc import Iterator

from sgs_jit.formats.tokens import error_at, excerpt, skip_gap, word_offset
from sgs_jit.model import limits
from sgs_jit.model.formula import formula_network, network_formula
from sgs_jit.model.network import Network

SIGNATURE = re.compile(r"(?:\s++|c[^\n]*+)*p\s++cnf\b")
_COMMENT = re.compile(r"^[ \t]*+c[^\n]*+", re.MULTILINE)
_HEADER = re.compile(r"\s*+p\s++cnf[ \t]++([0-9]{1,30}+)[ \t]++([0-9]{1,30}+)(?!\S)")
_WORD = re.compile(r"([-+]?[0-9]{1,18})(?!\S)|\S+")  # group 1 if it is a literal


def read(text: str) -> Network:
    text = without_comments(text)
    header = _HEADER.match(text)
    if not header:
        found = excerpt(text) if text.strip() else "the end of the file"
        message = f"found {found} before any header. Start with 'p cnf VARIABLES CLAUSES'."
        raise error_at(text, word_offset(text, 0), message)
    variables, count = int(header[1]), int(header[2])
    limits.check_node_count(variables + count)

    clauses: list[list[int]] = []
    at, end = header.end(), len(text.rstrip())
    while at < end:
        if len(clauses) == count:
            message = f"the header declares {count:,} clauses and more follow. Correct the header."
            raise error_at(text, skip_gap(text, at), message)
        clause, at = read_clause(text, at, variables)
        clauses.append(clause)
    check_clause_count(text, len(clauses), count)
    return formula_network(variables, clauses)


def without_comments(text: str) -> str:
    return _COMMENT.sub("", text).partition("%")[0]  # SATLIB ends with % and a stray 0


def read_clause(
    text: str, at: int, variables: int, *, declared: bool = True
) -> tuple[list[int], int]:
    """The literals up to the next 0, and the offset after it."""
    clause: list[int] = []
    for word in _WORD.finditer(text, at):
        if not word[1]:
            message = f"{excerpt(word[0])} is not a literal. Write signed whole numbers."
            raise error_at(text, word.start(), message)
        literal = int(word[0])
        if not literal:
            return clause, word.end()
        if abs(literal) > variables:
            bound = "declared" if declared else "that are the limit"
            message = f"literal {literal} is past the {variables:,} variables {bound}. Correct it."
            raise error_at(text, word.start(), message)
        clause.append(literal)
    message = "the file ends inside a clause. End each with 0, and check that the file is whole."
    raise error_at(text, len(text.rstrip()), message)


def check_clause_count(text: str, found: int, declared: int) -> None:
    if found != declared:
        message = (
            f"the file ends after {found:,} clauses, and its header declares {declared:,}. "
            "Correct the header, or check that the file is whole."
        )
        raise error_at(text, len(text.rstrip()), message)


def write(network: Network) -> Iterator[str]:
    variables, clauses = network_formula(network)
    yield f"p cnf {variables} {len(clauses)}\n"
    for clause in clauses:
        yield " ".join(map(str, (*clause, 0))) + "\n"

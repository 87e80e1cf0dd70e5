"""DIMACS CNF."""

import re
from collections.abc import Iterator

from sgs_jit.formats.tokens import error_at, excerpt, word_offset
from sgs_jit.model import limits
from sgs_jit.model.formula import formula_network, network_formula
from sgs_jit.model.network import Network

SIGNATURE = re.compile(r"(?:\s++|c[^\n]*+)*p\s++cnf\b")
_COMMENT = re.compile(r"^[ \t]*+c[^\n]*+", re.MULTILINE)
_HEADER = re.compile(r"\s*+p\s++cnf[ \t]++([0-9]{1,30}+)[ \t]++([0-9]{1,30}+)(?!\S)")
_WORD = re.compile(r"([-+]?[0-9]{1,18})(?!\S)|\S+")  # group 1 if it is a literal


def read(text: str) -> Network:
    text = _COMMENT.sub("", text).partition("%")[0]  # SATLIB ends with % and a stray 0
    header = _HEADER.match(text)
    if not header:
        found = excerpt(text) if text.strip() else "the end of the file"
        message = f"found {found} before any header. Start with 'p cnf VARIABLES CLAUSES'."
        raise error_at(text, word_offset(text, 0), message)
    variables, count = int(header[1]), int(header[2])
    limits.check_node_count(variables + count)

    clauses: list[list[int]] = []
    clause: list[int] = []
    for word in _WORD.finditer(text, header.end()):
        if not word[1]:
            message = f"{excerpt(word[0])} is not a literal. Write signed whole numbers."
            raise error_at(text, word.start(), message)
        literal = int(word[0])
        if len(clauses) == count:
            message = f"the header declares {count:,} clauses and more follow. Correct the header."
            raise error_at(text, word.start(), message)
        if abs(literal) > variables:
            message = f"literal {literal} is past the {variables:,} variables declared. Correct it."
            raise error_at(text, word.start(), message)
        if literal:
            clause.append(literal)
        else:
            clauses.append(clause)
            clause = []
    if len(clauses) < count:
        message = (
            f"the file ends after {len(clauses):,} of its {count:,} clauses. "
            "End each clause with 0, and check that the file is whole."
        )
        raise error_at(text, len(text.rstrip()), message)
    return formula_network(variables, clauses)


def write(network: Network) -> Iterator[str]:
    variables, clauses = network_formula(network)
    yield f"p cnf {variables} {len(clauses)}\n"
    for clause in clauses:
        yield " ".join(map(str, (*clause, 0))) + "\n"

"""Weighted DIMACS CNF, with a `p wcnf` header or in the newer layout, where `h` means hard."""

import math
import re
from decimal import Decimal

from sgs_jit.formats import cnf
from sgs_jit.formats.tokens import error_at, excerpt
from sgs_jit.model import limits
from sgs_jit.model.formula import weighted_formula_network
from sgs_jit.model.network import Network

# Without a header, only an `h` tells the file from a plain formula that has lost its own.
SIGNATURE = re.compile(r"(?:[\s0-9-]++|c[^\n]*+)*(?:p\s++wcnf\b|h[ \t]++-?[0-9])")
_WEIGHT = r"[0-9]{1,40}+(?:\.[0-9]{0,40}+)?(?:[eE][-+]?[0-9]{1,2}+)?"
_HEADER = re.compile(
    rf"\s*+p\s++wcnf[ \t]++([0-9]{{1,30}}+)[ \t]++([0-9]{{1,30}}+)(?:[ \t]++({_WEIGHT}))?[ \t]*+$",
    re.MULTILINE,
)
_START = re.compile(rf"\s*+(?:(h|{_WEIGHT})(?!\S)|(\S++))")


def read(text: str) -> Network:
    text = cnf.without_comments(text)
    header = _HEADER.match(text)
    variables, count = (int(header[1]), int(header[2])) if header else (limits.MAX_NODES, None)
    top = Decimal(header[3] if header and header[3] else "Infinity")
    limits.check_node_count(variables)
    limits.check_table_count(count or 0)

    clauses, weights = [], []
    at = header.end() if header else 0
    while start := _START.match(text, at):
        if start[2]:
            message = (
                f"found {excerpt(start[2])} where a clause starts. Write its weight or h, after "
                "an optional header 'p wcnf VARIABLES CLAUSES TOP'."
            )
            raise error_at(text, start.start(2), message)
        hard = start[1] == "h" or Decimal(start[1]) >= top
        weights.append(math.inf if hard else float(start[1]))
        clause, at = cnf.read_clause(text, start.end(), variables, declared=bool(header))
        clauses.append(clause)
    if count is None:
        variables = max((abs(literal) for clause in clauses for literal in clause), default=0)
    else:
        cnf.check_clause_count(text, len(clauses), count)
    return weighted_formula_network(variables, clauses, weights)

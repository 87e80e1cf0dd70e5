"""The blocks of a BIF file, with keys and numbers still as text.

Patterns are anchored at a cursor and their runs of characters are possessive, so scanning is linear
on any input. Groups are not possessive, since Python before 3.11.5 matches those wrongly.
"""

import re
from typing import NamedTuple

from sgs_jit.formats.declarations import Variable, not_a_chance_node
from sgs_jit.formats.tokens import error_at, excerpt, skip_gap, unexpected

_QUOTED = r'"[^"]*+"'
_PROPERTY = rf'property\b(?P<property>(?:[^";]++|{_QUOTED})*);'
# Strings are matched only to be passed over, and so is a bare property, which may hold a URL.
_COMMENT = re.compile(
    rf'{_QUOTED}|property[ \t][^";\n]{{0,500}}+;|//[^\n]*+|/\*.*?(?:\*/|\Z)', re.DOTALL
)
_BLOCK = re.compile(
    rf'\s*+(network|variable|probability)\b((?:[^"{{}};]++|{_QUOTED})*)\{{', re.IGNORECASE
)
_NETWORK_ITEM = re.compile(rf"\s*+(?:(?P<close>\}})|{_PROPERTY}|;)")
_VARIABLE_ITEM = re.compile(
    r"\s*+(?:(?P<close>\})|type\s++discrete\s*+(?:\[\s*+(?P<count>[0-9]{1,18}+)\s*+\]\s*+)?"
    rf'\{{(?P<states>(?:[^"{{}}]++|{_QUOTED})*)\}}\s*+;?|{_PROPERTY}|;)'
)
_TABLE_ITEM = re.compile(
    rf'\s*+(?:(?:\((?P<key>(?:[^"(){{}}]++|{_QUOTED}|\([^"(){{}}]*+\))*)\)'
    r"|(?P<word>table|default)\b)(?P<numbers>[^;}]*+)(?:;|(?=\}))"
    rf"|(?P<close>\}})|{_PROPERTY}|;)"
)
_OTHER_TYPE = re.compile(r"\s*+type\s++(?!discrete)(\w++)")
_LIST_PART = re.compile(rf'{_QUOTED}|,|[^",]++')
_BNLEARN_STATES = re.compile(r"^  type discrete \[ [0-9]++ \] \{ ([^{}\n]*+)\};$", re.MULTILINE)
_OPENING_QUOTE = re.compile(r'(?:^|[ ,])"')
_MASKS = "\ud800\ud801"  # lone surrogates, which no decoded text holds
_MASK, _UNMASK = str.maketrans('"/', _MASKS), str.maketrans(_MASKS, '"/')


class Statement(NamedTuple):
    """A row with its `key`, or numbers after the `word` `table` or `default`."""

    key: str | None
    word: str | None
    numbers: str
    offset: int  # of `numbers` in the text


class Probability(NamedTuple):
    header: str  # between the brackets
    offset: int
    statements: list[Statement]
    noisy_max: bool


def mask_bare_signs(text: str) -> str:
    """bnlearn writes no quotes and no comments, so its states `12"` and `a//b` start neither.

    If a list of states in its layout shows such a name, every `"` and `/` is masked until
    `one_name` or `split_names` returns it.
    """
    if '"' in text or "//" in text or "/*" in text:
        for listed in _BNLEARN_STATES.findall(text):
            open_comment = "/*" in listed and "*/" not in listed.rpartition("/*")[2]
            signs = '"' in listed or "//" in listed or open_comment
            if signs and not _OPENING_QUOTE.search(listed):
                return text.translate(_MASK)
    return text


def _unmasked(text: str) -> str:
    return text if text.isascii() else text.translate(_UNMASK)


def strip_comments(text: str) -> str:
    """The text with each comment blanked, on the same lines."""

    def blank(match: re.Match[str]) -> str:
        found = match[0]
        if found[0] != "/":
            return found
        if found[1] == "*" and not found.endswith("*/", 2):
            raise error_at(text, match.start(), "the file ends inside this comment. Add '*/'.")
        return " " + "\n" * found.count("\n")

    return _COMMENT.sub(blank, text) if "//" in text or "/*" in text else text


def one_name(text: str) -> str:
    name = text.strip()
    return name[1:-1] if len(name) > 1 and name[0] == name[-1] == '"' else _unmasked(name)


def split_names(text: str) -> list[str]:
    """Bare names are split at commas if the list has any, and otherwise at white space."""
    if '"' not in text:
        text = _unmasked(text)
        return [name.strip() for name in text.split(",")] if "," in text else text.split()
    parts = _LIST_PART.findall(text)
    commas = "," in parts
    names: list[str] = []
    for part in parts:
        if part[0] == '"':
            names.append(part[1:-1])
        elif part != "," and not part.isspace():
            names += [part.strip()] if commas else part.split()
    return names


def scan(text: str) -> tuple[list[Variable], list[Probability]]:
    """The blocks of a text without comments."""
    variables, probabilities = [], []
    at = skip_gap(text, 0)
    while at < len(text):
        block = _BLOCK.match(text, at)
        if not block:
            raise unexpected(text, at, "a block", "'variable NAME {' or 'probability ( ... ) {'")
        kind = block[1].lower()
        if kind == "variable":
            variable, at = _scan_variable(text, block)
            variables.append(variable)
        elif kind == "probability":
            probability, at = _scan_probability(text, block)
            probabilities.append(probability)
        else:
            at = _scan_network(text, block.end())
        at = skip_gap(text, at)
    return variables, probabilities


def _scan_network(text: str, at: int) -> int:
    while item := _NETWORK_ITEM.match(text, at):
        at = item.end()
        if item["close"]:
            return at
    raise unexpected(text, at, "the network block", "'property ...;' or '}'", inside=True)


def _scan_variable(text: str, block: re.Match[str]) -> tuple[Variable, int]:
    name, at = one_name(block[2]), block.end()
    if not name or "\n" in name:
        raise error_at(text, block.start(1), "put one name between 'variable' and '{'.")
    states = None
    while item := _VARIABLE_ITEM.match(text, at):
        at = item.end()
        if item["close"]:
            if states is None:
                message = f"node {name!r} has no states. Add 'type discrete [ N ] {{ ... }};'."
                raise error_at(text, block.start(1), message)
            return Variable(name, states), at
        if item["states"] is not None:
            if states is not None:
                raise error_at(text, at, f"node {name!r} has two types. Remove one of them.")
            states = _states(text, name, item)
    if kind := _OTHER_TYPE.match(text, at):
        raise error_at(text, kind.start(1), not_a_chance_node(name, kind[1]))
    expected = "'type discrete [ N ] { ... };', 'property ...;' or '}'"
    raise unexpected(text, at, f"node {name!r}", expected, inside=True)


def _states(text: str, name: str, item: re.Match[str]) -> tuple[str, ...]:
    listed = item["states"].strip().removesuffix(",")
    states = split_names(listed)
    count = int(item["count"]) if item["count"] else len(states)
    if count == 1 and states and "," not in listed and '"' not in listed:
        states = [one_name(listed)]
    if len(states) != count:
        message = f"node {name!r} declares {count} states and lists {len(states)}. Make them agree."
        raise error_at(text, item.start("states"), message)
    if "" in states:
        message = f"node {name!r} has a state with no name. Name it, or remove a comma."
        raise error_at(text, item.start("states"), message)
    return tuple(states)


def _scan_probability(text: str, block: re.Match[str]) -> tuple[Probability, int]:
    header, at = block[2].strip(), block.end()
    if not (header.startswith("(") and header.endswith(")")):
        message = "start a table with 'probability ( NODE | PARENT, PARENT ) {'."
        raise error_at(text, block.start(1), message)
    header = header[1:-1].strip()
    statements, noisy_max = [], False
    while item := _TABLE_ITEM.match(text, at):
        at = item.end()
        key, word, numbers, close, note = item.groups()
        if numbers is not None:
            statements.append(Statement(key, word, numbers, item.start("numbers")))
        elif close:
            return Probability(header, block.start(1), statements, noisy_max), at
        elif note:
            noisy_max |= re.findall(r"\w+", note.lower()) == ["function", "max"]
    place = f"the table of {excerpt(one_name(header.partition('|')[0]))}"
    expected = "'(STATES) NUMBERS;', 'table NUMBERS;', 'default NUMBERS;' or '}'"
    raise unexpected(text, at, place, expected, inside=True)

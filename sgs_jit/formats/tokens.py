"""Numbers in bulk, and errors in place. Lines are counted only once there is an error."""

import re
from array import array
from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from sgs_jit.model.errors import InputError

_CHUNK = 2**20  # characters or numbers at a time, which bounds the lists of Python objects
_SPACE = re.compile(r"\s")
_WORD = re.compile(r"\S+")
_GAP = re.compile(r"[\s;]*+")
C_GAP = r"(?:\s++|//[^\n]*+|(?>/\*(?s:.*?)\*/))*"  # white space and C's comments


class NotANumberError(ValueError):
    """The word at `offset` of the text is not a number."""

    def __init__(self, word: str, offset: int) -> None:
        super().__init__(f"{excerpt(word)} is not a number")
        self.offset = offset


def excerpt(text: str) -> str:
    """The start of the text's first line, quoted."""
    line = text.lstrip()[:41].partition("\n")[0].rstrip()
    return repr(line if len(line) <= 40 else line[:37] + "...")


def error_at(text: str, offset: int, message: str) -> InputError:
    line = text.count("\n", 0, offset) + 1
    return InputError(f"line {line}: {message}")


def skip_gap(text: str, at: int) -> int:
    """The offset after any white space and semicolons."""
    gap = _GAP.match(text, at)
    assert gap  # it may be empty
    return gap.end()


def unexpected(text: str, at: int, place: str, expected: str, inside: bool = False) -> InputError:
    """The error for what stands at `at`, inside a block in braces or where one should start."""
    if inside and text.find("}", at) < 0:
        message = f"the file ends inside {place}. It seems to be cut off: get a whole copy."
        return error_at(text, len(text.rstrip()), message)
    at = skip_gap(text, at)
    where = f"in {place}" if inside else f"where {place} or the end of the file belongs"
    return error_at(text, at, f"found {excerpt(text[at : at + 80])} {where}. Expected {expected}.")


def word_offset(text: str, index: int) -> int:
    """Where the word of this index starts, or where the text ends if it has fewer."""
    word = next(islice(_WORD.finditer(text), index, None), None)
    return word.start() if word else len(text.rstrip())


def parse_numbers(text: str) -> "array[float]":
    """The numbers of a text that holds nothing else but white space."""
    numbers, start = array("d"), 0
    for chunk in (text,) if len(text) <= _CHUNK else chunks(text):
        try:
            if "_" in chunk:  # float() reads 1_0 as 10
                raise ValueError
            numbers.fromlist(list(map(float, chunk.split())))
        except ValueError:
            word = next(word for word in _WORD.finditer(chunk) if not _is_number(word[0]))
            raise NotANumberError(word[0], start + word.start()) from None
        start += len(chunk)
    return numbers


def chunks(text: str) -> Iterator[str]:
    """The text in pieces that end between words."""
    start = 0
    while space := _SPACE.search(text, start + _CHUNK):
        yield text[start : space.start()]
        start = space.start()
    yield text[start:]


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return "_" not in word


def number_rows(values: NDArray[np.float64], separator: str) -> Iterator[str]:
    """The text of each run along the last axis. `repr` reads back to the same float64."""
    rows = values.reshape(-1, values.shape[-1] if values.ndim else 1)
    step = max(1, _CHUNK // rows.shape[1])
    for start in range(0, len(rows), step):
        for row in rows[start : start + step].tolist():
            yield separator.join(map(repr, row))

"""Numbers in text, handled in bulk. Lines are counted only once there is an error to report."""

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


def word_offset(text: str, index: int) -> int:
    """Where the word of this index starts, or where the text ends if it has fewer."""
    word = next(islice(_WORD.finditer(text), index, None), None)
    return word.start() if word else len(text.rstrip())


def parse_numbers(text: str) -> "array[float]":
    """The numbers of a text that holds nothing else but white space."""
    numbers, start = array("d"), 0
    for chunk in (text,) if len(text) <= _CHUNK else _chunks(text):
        try:
            if "_" in chunk:  # float() reads 1_0 as 10
                raise ValueError
            numbers.fromlist(list(map(float, chunk.split())))
        except ValueError:
            word = next(word for word in _WORD.finditer(chunk) if not _is_number(word[0]))
            raise NotANumberError(word[0], start + word.start()) from None
        start += len(chunk)
    return numbers


def _chunks(text: str) -> Iterator[str]:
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

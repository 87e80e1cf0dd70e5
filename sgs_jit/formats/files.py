"""Text in files that may be compressed."""

import codecs
import gzip
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path

from sgs_jit.model import limits
from sgs_jit.model.errors import InputError

COMPRESSIONS = (".gz", ".xz")
_CHUNK_BYTES = 2**22


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Put the file or generator in front of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def extension(path: Path) -> str:
    """The extension in lower case, looking past one of compression."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def read_text(path: Path) -> str:
    """The text with `\\n` line ends. Compression is told from the content, not from the name."""
    try:
        with path.open("rb") as file:
            magic = file.peek(6)
            if magic.startswith(b"\x1f\x8b"):
                with gzip.GzipFile(fileobj=file) as unpacked:
                    data = _read_bounded(unpacked)
            elif magic.startswith(b"\xfd7zXZ\0"):
                with lzma.LZMAFile(file) as unpacked:
                    data = _read_bounded(unpacked)
            else:
                data = _read_bounded(file)
    except FileNotFoundError:
        raise InputError("there is no such file. Check the path.") from None
    except IsADirectoryError:
        raise InputError("this is a directory. Name a file in it.") from None
    except (gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError):
        raise InputError("the compressed data is damaged or cut off. Get a fresh copy.") from None
    except OSError as error:
        raise InputError(
            f"the file cannot be read ({error.strerror}). Check the path and its permissions."
        ) from None
    text = _decode(data)
    if "\0" in text:
        raise InputError("this is not a text file. Give text, plain or compressed by gzip or xz.")
    if not text or text.isspace():
        raise InputError("the file is empty. Check that it was saved.")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _read_bounded(file: BufferedIOBase) -> bytes:
    chunks, size = [], 0
    while chunk := file.read(_CHUNK_BYTES):
        chunks.append(chunk)
        size += len(chunk)
        if size > limits.MAX_FILE_BYTES:
            raise InputError(
                f"the file holds more than the limit of {limits.MAX_FILE_BYTES >> 20} MiB of "
                "text. Use a smaller one."
            )
    return b"".join(chunks)


def _decode(data: bytes) -> str:
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        return data.removeprefix(codecs.BOM_UTF8).decode("latin-1")

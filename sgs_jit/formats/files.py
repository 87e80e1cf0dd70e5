"""Text in files that may be compressed."""

import codecs
import gzip
import lzma
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from io import BufferedIOBase, BufferedWriter
from pathlib import Path

from sgs_jit.model import limits
from sgs_jit.model.errors import InputError

COMPRESSIONS = (".gz", ".xz")
_CHUNK_BYTES = 2**16
_UNMEASURED_BYTES = 2**23
_XML_ENCODING = re.compile(
    rb"""\s*+<\?xml\s[^>]{0,99}?encoding\s*=\s*["']"""
    rb"((?:iso-?8859|latin|windows|cp|koi8|mac|shift|euc|gb|big5)[\w-]{0,20})",
    re.IGNORECASE,
)


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Put the file or generator in front of any `InputError`, and keep that to one line."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}".replace("\n", r"\n")) from None


def extension(path: Path) -> str:
    """The extension in lower case, looking past one of compression."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def read_text(path: Path) -> str:
    """The text with `\\n` line ends, whatever its compression and encoding."""
    return decode_text(read_bytes(path))


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked. Compression is told from the content, not from the name."""
    if "\0" in str(path):
        raise InputError("there is no such file. Check the path.")
    try:
        with path.open("rb") as file:
            check_size(os.fstat(file.fileno()).st_size)
            magic = file.peek(6)
            if magic.startswith(b"\x1f\x8b"):
                with gzip.GzipFile(fileobj=file) as unpacked:
                    return _read_bounded(unpacked, packed=True, keep=not file.seekable())
            if magic.startswith(b"\xfd7zXZ\0"):
                with lzma.LZMAFile(file) as unpacked:
                    return _read_bounded(unpacked, packed=True, keep=not file.seekable())
            return _read_bounded(file, keep=True)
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


def decode_text(data: bytes) -> str:
    text = _decode(data)
    if "\0" in text:
        raise InputError("this is not a text file. Give text, plain or compressed by gzip or xz.")
    if not text or text.isspace():
        raise InputError("the file is empty. Check that it was saved.")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _read_bounded(file: BufferedIOBase, *, keep: bool, packed: bool = False) -> bytes:
    """A long compressed stream is measured before it is kept, since fresh memory is slow."""
    chunks, size = [], 0
    while chunk := file.read(_CHUNK_BYTES):
        size += len(chunk)
        check_size(size, packed=packed)
        if keep or size <= _UNMEASURED_BYTES:
            chunks.append(chunk)
    if keep or size <= _UNMEASURED_BYTES:
        return b"".join(chunks)
    file.seek(0)
    return _read_bounded(file, packed=packed, keep=True)


def check_size(size: int, *, packed: bool = False) -> None:
    limit = limits.MAX_UNPACKED_BYTES if packed else limits.MAX_FILE_BYTES
    if size > limit:
        raise InputError(
            f"the {'decompressed ' * packed}text is longer than the limit of {limit >> 20} MiB. "
            f"Use a smaller {'or uncompressed ' * packed}file."
        )


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif data[:4].count(0) == 2:  # UTF-16 without its mark
        encodings = ["utf-16-le" if data[0] else "utf-16-be"]
    elif declared := _XML_ENCODING.match(data):
        encodings = [declared[1].decode(), "utf-8"]
    else:  # Windows' Latin-1 has signs such as € where the standard one has controls
        encodings = ["utf-8", "cp1252"]
    data = data.removeprefix(codecs.BOM_UTF8)
    for encoding in encodings:
        with suppress(UnicodeDecodeError, LookupError):
            return data.decode(encoding)
    return data.decode("latin-1")


def check_writable(path: Path, *, overwrite: bool) -> None:
    if os.path.isdir(path):
        raise InputError(f"{path}: this is a directory. Choose another name.")
    if os.path.lexists(path) and not overwrite:
        raise InputError(
            f"{path}: the file exists. Choose another name, or replace it with --overwrite "
            "(overwrite=True in Python)."
        )


def output_file(
    name: object,
    suffixes: Sequence[str],
    *,
    overwrite: bool,
    option: str = "--out",
    packed: bool = False,
) -> Path:
    """Checked before the work, so that a bad name costs nothing. `packed` allows compression."""
    text = os.fspath(name) if isinstance(name, str | os.PathLike) else ""
    path = Path(os.path.expanduser(text))
    suffix = extension(path) if packed else path.suffix.lower()
    if suffix not in map(str.lower, suffixes) or "\0" in text:
        *others, last = suffixes
        endings = f"{', '.join(others)} or {last}" if others else last
        raise InputError(
            f"{option} needs a name that ends in {endings}, not {text or name!r}."
            + f" Add {' or '.join(COMPRESSIONS)} to compress." * packed
        )
    check_writable(path, overwrite=overwrite)
    home = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if not os.path.isdir(home) or not os.access(home, os.W_OK):
        raise InputError(f"{path}: {home} is not a writable folder. Choose another place.")
    return path


def report_file(name: object, overwrite: bool) -> Path:
    return output_file(name, (".html", ".htm"), overwrite=overwrite, option="--report")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Makes the file's folder, and turns any failure to write into an `InputError`."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(
            f"{path}: the file cannot be written ({error.strerror}). "
            "Check that the place is writable and has room."
        ) from None


def write_texts(texts: Mapping[Path, Iterable[str]], *, overwrite: bool) -> None:
    """Write each text under a temporary name, and move them into place once all are whole."""
    for path in texts:
        check_writable(path, overwrite=overwrite)
    drafts: dict[Path, Path] = {}
    try:
        for path, text in texts.items():
            draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
            with writing(path), blaming(path), draft.open("xb") as file:
                drafts[path] = draft
                _write_bounded(file, path.suffix.lower(), text)
        for path, draft in drafts.items():
            check_writable(path, overwrite=overwrite)  # again, since writing takes a while
            with writing(path):
                draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def _write_bounded(file: BufferedWriter, suffix: str, text: Iterable[str]) -> None:
    with ExitStack() as stack:
        sink: BufferedIOBase = file
        if suffix == ".gz":  # no name and no time, so that equal networks give equal files
            sink = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))
        elif suffix == ".xz":
            sink = stack.enter_context(lzma.LZMAFile(file, "wb", preset=3))
        size = 0
        for piece in text:
            size += sink.write(piece.encode())
            check_size(size, packed=suffix in COMPRESSIONS)

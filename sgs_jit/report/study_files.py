"""The files that present a sweep: cells.csv, and the page of `--report`."""

import os
from pathlib import Path

from sgs_jit.formats.files import check_writable, write_texts
from sgs_jit.model.errors import InputError
from sgs_jit.study.folder import TABLE, StudyFolder
from sgs_jit.study.result import SweepResult, table_lines

MARK = '<p class="source" id="sgs-jit-study">'


def _is_ours(path: Path) -> bool:
    """A study's report is replaced freely, since resuming repeats the same command."""
    try:
        with path.open("rb") as file:
            return MARK.encode() in file.read(2**16)
    except OSError:
        return False


def check_report(report: str | os.PathLike[str] | None, overwrite: bool) -> Path | None:
    if report is None:
        return None
    path = Path(os.path.expanduser(report))
    if path.suffix.lower() not in (".html", ".htm") or "\0" in str(path):
        raise InputError(f"--report needs a name that ends in .html, not {os.fspath(report)!r}.")
    check_writable(path, overwrite=overwrite or _is_ours(path))
    home = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if not os.path.isdir(home) or not os.access(home, os.W_OK):
        raise InputError(f"{path}: {home} is not a writable folder. Choose another place.")
    return path


def publish(result: SweepResult, page: Path | None, overwrite: bool) -> None:
    folder = StudyFolder(result.folder)
    if result.shard is None:
        folder.write_text(TABLE, "".join(table_lines(result)))
    if page:
        from sgs_jit.report.sweep_page import sweep_page

        try:
            page.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{page}: its folder cannot be made ({error.strerror}).") from None
        write_texts({page: [sweep_page(result)]}, overwrite=overwrite or _is_ours(page))

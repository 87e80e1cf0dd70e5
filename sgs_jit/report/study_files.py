"""The files that present a sweep: cells.csv, and the page of `--report`."""

import os
from pathlib import Path

from sgs_jit.formats.files import report_file, write_texts
from sgs_jit.report.sweep import PAGE_MARK
from sgs_jit.study.folder import TABLE, StudyFolder
from sgs_jit.study.result import SweepResult, table_lines


def _is_ours(path: Path) -> bool:
    """A study's report is replaced freely, since resuming repeats the same command."""
    try:
        with path.open("rb") as file:
            return PAGE_MARK.encode() in file.read(2**16)
    except (OSError, ValueError):
        return False


def check_report(report: str | os.PathLike[str] | None, overwrite: bool) -> Path | None:
    if report is None:
        return None
    return report_file(report, overwrite or _is_ours(Path(os.path.expanduser(report))))


def publish(result: SweepResult, page: Path | None, overwrite: bool) -> None:
    folder = StudyFolder(result.folder)
    if result.shard is None:
        folder.write_text(TABLE, "".join(table_lines(result)))
    if page:
        from sgs_jit.report.sweep_page import sweep_page

        write_texts({page: [sweep_page(result)]}, overwrite=overwrite or _is_ours(page))

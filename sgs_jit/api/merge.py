"""`merge`: one study from the folders of its shards."""

import os
from collections.abc import Iterable

from sgs_jit.model.errors import InputError
from sgs_jit.report.study_files import check_report, publish
from sgs_jit.results.store import Folder
from sgs_jit.study.folder import StudyFolder
from sgs_jit.study.merge import merge_folders
from sgs_jit.study.result import SweepResult


def merge(
    folders: Iterable[Folder],
    *,
    out: Folder,
    report: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> SweepResult:
    """Copies the runs of `sweep`'s shards into `out`, and leaves the shards as they are.

    Raises InputError, and writes nothing, if two folders hold the same cell or different studies.
    Cells that no folder has are unfinished in the result. See docs/studies.md.
    """
    page, target = check_report(report, overwrite), StudyFolder(out)
    names = [folders] if isinstance(folders, str | os.PathLike) else list(folders)
    if not names:
        raise InputError("there is nothing to merge. Name the folders that sweep wrote.")
    target.check_destination()
    result = merge_folders([StudyFolder(name) for name in names], target)
    publish(result, page, overwrite)
    return result

"""Joining the folders of a study's shards."""

import os
from collections.abc import Sequence

from sgs_jit.model.errors import InputError
from sgs_jit.results.record import Record
from sgs_jit.study.folder import Entry, Index, StudyFolder, is_study, span
from sgs_jit.study.result import SweepResult, cell_result, label


def _describe(entry: Entry) -> str:
    return f"{entry.network} with {label(entry.grid)}" if entry.grid else entry.network


def _difference(first: Index, second: Index) -> str | None:
    if first.arithmetic_version != second.arithmetic_version:
        return f"arithmetic versions {first.arithmetic_version} and {second.arithmetic_version}"
    for name, one, other in zip(first.rule._fields, first.rule, second.rule, strict=True):
        if one != other:
            return f"{name} {one} and {other}"
    unshared = {entry.key for entry in first.entries} ^ {entry.key for entry in second.entries}
    for entry in *first.entries, *second.entries:
        if entry.key in unshared:
            return f"other networks, settings or seeds, starting at {_describe(entry)}"
    return None


def _turns(index: Index) -> dict[str, int]:
    return {entry.key: entry.turn for entry in index.entries}


def _gather(sources: Sequence[StudyFolder], index: Index) -> dict[str, list[Record]]:
    """Each cell's records, all read and checked before anything is written."""
    gathered: dict[str, list[Record]] = {}
    targets: dict[tuple[str | None, str, str], tuple[float, StudyFolder]] = {}
    for entry in {entry.key: entry for entry in index.entries}.values():
        found = [(source, source.stored(entry.key, index.rule).records) for source in sources]
        found = [(source, records) for source, records in found if records]
        if len(found) > 1:
            raise InputError(
                f"duplicate results: {found[0][0].path} and {found[1][0].path} both hold runs of "
                f"{_describe(entry)}. Give each shard once, all with the same N."
            )
        for source, records in found:
            gathered[entry.key], record = records, records[0]
            if record.details["target_source"] != "given":
                asked = record.network_hash, str(record.evidence), record.settings["utility"]
                target, other = targets.setdefault(asked, (record.details["target"], source))
                if target != record.details["target"]:
                    raise InputError(
                        f"mismatched results: {other.path} and {source.path} found different "
                        f"targets for {entry.network}. Use one release of sgs-jit for all shards."
                    )
    return gathered


def merge_folders(sources: Sequence[StudyFolder], out: StudyFolder) -> SweepResult:
    """`out` may hold the same study already, so a merge that was cut short can be repeated."""
    indexes = [source.read_index() for source in sources]
    index = indexes[0]
    seen: set[str] = set()
    for source in sources:
        if (real := os.path.realpath(source.path)) in seen:
            raise InputError(f"duplicate results: {source.path} is named twice. Name it once.")
        seen.add(real)
    others = list(zip(sources, indexes, strict=True))
    if is_study(out.path):
        others.append((out, out.read_index()))
    for source, other in others[1:]:
        mismatched = f"mismatched results: {sources[0].path} and {source.path}"
        if difference := _difference(index, other):
            remedy = "Only shards of one study can be merged."
            remedy = "Merge into a new folder." if source is out else remedy
            raise InputError(f"{mismatched} have {difference}. {remedy}")
        if source is not out and _turns(index) != _turns(other):
            raise InputError(
                f"{mismatched} deal the cells to shards differently, because the study grew "
                "before one of them began. Delete the later one, and run its shard again into a "
                "folder that holds a copy of the other's study.json."
            )
    gathered = _gather(sources, index)
    for key, records in gathered.items():
        for old in out.records(key)[:1]:
            if differences := old.mismatches(records[0]):
                raise InputError(
                    f"mismatched results: {out.place(key, span(old))} differs from the same cell "
                    f"of a shard in {', '.join(differences)}. Merge into a new folder."
                )
    out.write_index(index)
    for key, records in gathered.items():
        for record in records:
            out.save(key, record)
    cells = [cell_result(out, entry, out.stored(entry.key, index.rule)) for entry in index.entries]
    reused = sum(record.runs for records in gathered.values() for record in records)
    return SweepResult(name=index.name, folder=out.path, cells=cells, runs_reused=reused)

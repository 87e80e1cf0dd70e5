"""The result of `sweep` and `merge`."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sgs_jit.formats.answers import csv_lines
from sgs_jit.results.histogram import add_all
from sgs_jit.results.record import Record, strict
from sgs_jit.results.sample import SampleResult
from sgs_jit.results.settings import Settings
from sgs_jit.study.folder import Entry, Stored, StudyFolder, span

_COLUMNS = (
    *("status", "runs", "successes", "mean_flips", "mean_flips_se"),
    *("mean_operations", "mean_operations_se", "search_seconds", "digest"),
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CellResult(SampleResult):
    """A sample with its place in a study. docs/studies.md describes each attribute."""

    grid: Mapping[str, Any]
    family: str | None
    status: str
    folder: Path | None

    def to_dict(self) -> dict[str, Any]:
        report = super().to_dict()
        grid = strict(self.grid)
        if self.folder is None:  # nothing ran, so nothing else is known
            report["settings"] = {}
        return report | {
            "settings": grid | report["settings"],
            "grid": grid,
            "family": self.family,
            "status": self.status,
            "folder": self.folder and str(self.folder),
        }


def _facts(record: Record | None) -> dict[str, Any]:
    details = record.details if record else {}
    settings = Settings(init={}, search={}, target=math.nan)
    if record:
        target = record.settings["target"]
        if target is None:  # JSON has no infinity, and only one of them is ever reached
            target = -math.inf if record.successes else math.inf
        settings = Settings(**{**record.settings, "target": target}, seed=record.seed or 0)
    utility = details.get("best_utility")
    return {
        "settings": settings,
        "evidence": record.evidence if record else {},
        "histograms": record.histograms if record else add_all(),
        "search_seconds": (record and record.search_seconds) or 0.0,
        "best_utility": -math.inf if record and utility is None else utility,
        "threads": 1,
        "stopped_by": None,
        "_network_hash": record and record.network_hash,
        "_hardware": record.hardware if record else {},
    } | {name: details.get(name) for name in ("target_source", "best_run", "assignment", "backend")}


def cell_result(folder: StudyFolder, entry: Entry, stored: Stored) -> CellResult:
    record = stored.first
    return CellResult(
        network=entry.network,
        grid=entry.grid,
        family=entry.family,
        status=stored.status,
        folder=folder.place(entry.key, span(record)) if record else None,
        **_facts(record),
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SweepResult:
    """A study's cells, network by network. docs/studies.md describes each attribute."""

    name: str
    folder: Path
    cells: list[CellResult]
    runs_reused: int
    search_seconds: float = 0.0
    stopped_by: str | None = None
    shard: str | None = None

    def __repr__(self) -> str:
        finished = sum(cell.status != "unfinished" for cell in self.cells)
        return f"<SweepResult of {self.name!r}: {finished} of {len(self.cells)} cells finished>"

    @property
    def complete(self) -> bool:
        return all(cell.status != "unfinished" for cell in self.cells)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        own = ("name", "shard", "complete", "runs_reused", "search_seconds", "stopped_by")
        return {name: getattr(self, name) for name in own} | {
            "folder": str(self.folder),
            "cells": [cell.to_dict() for cell in self.cells],
        }


def label(value: Any) -> str:
    """A grid's value as text."""
    if isinstance(value, Mapping):
        return ",".join(f"{name}={label(item)}" for name, item in value.items()) or "none"
    if isinstance(value, list | tuple):
        return ",".join(map(label, value)) or "none"
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def table_lines(result: SweepResult) -> Iterable[str]:
    """cells.csv: a row for each cell."""
    axes = list(result.cells[0].grid)
    rows = [["network", "family", *axes, *_COLUMNS, "folder"]]
    for cell in result.cells:
        values = [cell.family, *map(label, cell.grid.values())]
        values += [getattr(cell, name) for name in _COLUMNS]
        values.append(cell.folder.relative_to(result.folder).as_posix() if cell.folder else None)
        rows.append([cell.network, *("" if value is None else str(value) for value in values)])
    return csv_lines(rows)

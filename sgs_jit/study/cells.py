"""Running a study's cells, and storing their runs as they arrive."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from sgs_jit.compile.problem import Problem
from sgs_jit.engine.dispatch import Dispatcher, Job, Outcome
from sgs_jit.engine.outcome import hardware, sample_result
from sgs_jit.engine.pools import LocalPool, Pool
from sgs_jit.engine.progress import Reporter
from sgs_jit.engine.shard import Best, Shard
from sgs_jit.engine.target import Target, choose_target
from sgs_jit.engine.tasks import Parcel
from sgs_jit.model.errors import ImpossibleEvidenceError, InputError
from sgs_jit.results.record import Record
from sgs_jit.results.sample import to_record
from sgs_jit.results.settings import Settings
from sgs_jit.study.folder import Entry, Stored, StudyFolder, span
from sgs_jit.study.stopping import Rule, check, most_operations

# Less work than this is not worth a file until its cell is finished.
UNSTORED_SECONDS = 0.05


class Cell(NamedTuple):
    entry: Entry
    problem: Problem  # shared by the cells on one network and evidence
    content: str  # the network's hash
    settings: Settings  # without the target
    target: float | None  # as given


def cell_key(
    content: str, problem: Problem, settings: Settings, target: float | None, memory: int
) -> str:
    """A target that is not given follows from the rest, so shards need not find each other's."""
    decisive = asdict(settings) | {"target": ["found", memory] if target is None else repr(target)}
    text = json.dumps([content, sorted(problem.evidence.items()), decisive], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _shard(record: Record) -> Shard:
    zeros, loss, run, states = record.details["best"]
    best = Best(zeros, loss, run, tuple(map(int, states.split())))
    return Shard(record.first_run, span(record).stop, record.histograms, best)


class CellJob(Job):
    def __init__(
        self,
        cell: Cell,
        parcel: Parcel,
        target: Target,
        rule: Rule,
        stored: Stored,
        changed: dict[str, "CellJob"],
    ) -> None:
        settings = replace(cell.settings, target=target.value)
        super().__init__(parcel, settings, rule.runs, map(_shard, stored.records))
        self.cell, self._source, self._rule, self._changed = cell, target.source, rule, changed
        self._per_run = most_operations(
            settings.max_flips, settings.max_tries, settings.max_run_flips
        )
        self._checks = stored.checks
        self.records = {span(record): record for record in stored.records}
        # The seconds of each range, stored or not, until they are added up in a longer one.
        self._seconds = {runs.start: r.search_seconds or 0.0 for runs, r in self.records.items()}
        self._unstored = 0.0
        for record in stored.records:
            self.backends.update(record.details["backend"].split("+"))
        self.status: str | None = None
        self._advance()

    def _advance(self) -> None:
        made = self.pieces[0].end if 0 in self.pieces else 0
        goal, status = self._rule.goal(self._checks, self._per_run)
        if made == goal and not status:
            self._checks[made] = check(self.pieces[0].histograms)
            goal, status = self._rule.goal(self._checks, self._per_run)
        self.extend(goal)
        self.status = status if made == goal else None
        if self.status or self._unstored >= UNSTORED_SECONDS:
            self._changed[self.cell.entry.key] = self

    def enter(self, shard: Shard, seconds: float, backend: str) -> None:
        super().enter(shard, seconds, backend)
        self._seconds[shard.first] = seconds
        self._unstored += seconds
        self._advance()

    def _record(self, piece: Shard, machine: dict[str, Any]) -> Record:
        inside = [first for first in self._seconds if piece.first <= first < piece.end]
        seconds = self._seconds[piece.first] = sum(self._seconds.pop(first) for first in inside)
        backend = "+".join(sorted(self.backends))
        result = sample_result(
            self.cell.problem,
            self.settings,
            piece,
            target_source=self._source,
            backend=backend,
            threads=1,  # the seconds are those of all threads, added up
            seconds=seconds,
            stopped_by=None,
        )
        assert piece.best
        record = to_record(result)
        details = {
            "cell": self.cell.entry.key,
            "best": [*piece.best[:3], " ".join(map(str, piece.best.states))],
            "checks": [[runs, *seen] for runs, seen in sorted(self._checks.items())],
        }
        return replace(
            record,
            network=self.cell.entry.network,
            network_hash=self.cell.content,
            first_run=piece.first,
            details={**record.details, **details},
            hardware=machine | {"backend": backend},
        )

    def store(self, folder: StudyFolder, machine: dict[str, Any]) -> None:
        records = {}
        for _, piece in sorted(self.pieces.items()):
            runs = range(piece.first, piece.end)
            records[runs] = self.records.get(runs) or self._record(piece, machine)
            if runs not in self.records:
                folder.save(self.cell.entry.key, records[runs])
        self.records, self._unstored = records, 0.0

    def stored(self) -> Stored:
        return Stored(list(self.records.values()), self._checks, self.status or "unfinished")


def _targets(
    cells: Sequence[Cell], stored: dict[str, Stored], memory: int, threads: int, reporter: Reporter
) -> dict[str, Target]:
    """By key, for the cells that are unfinished. A stored target is not looked for again."""

    def question(cell: Cell) -> tuple[Problem, str, float | None]:
        return cell.problem, cell.settings.utility, cell.target

    known = {}
    for cell in cells:
        for record in stored[cell.entry.key].records[:1]:
            value = record.details["target"]  # JSON has no infinity
            if value is not None:
                known[question(cell)] = Target(value, record.details["target_source"])
    unfinished = [cell for cell in cells if stored[cell.entry.key].status == "unfinished"]
    wanted = {question(cell): cell for cell in unfinished if question(cell) not in known}
    with reporter.bar(len(wanted), "targets") as advance:
        for done, (asked, cell) in enumerate(wanted.items()):
            advance(done)
            try:
                known[asked] = choose_target(
                    cell.problem,
                    cell.target,
                    utility=cell.settings.utility,
                    memory=memory,
                    threads=threads,
                    reporter=reporter,
                )
            except ImpossibleEvidenceError as error:
                cause = str(error).removeprefix(f"{cell.entry.network}: ")
                raise ImpossibleEvidenceError(f"{cell.entry.network}: {cause}") from None
    return {cell.entry.key: known[question(cell)] for cell in unfinished}


class Sweeper:
    """Brings these cells up to the rule. `stored` is what the folder holds of each, by key."""

    def __init__(
        self,
        cells: Sequence[Cell],
        rule: Rule,
        folder: StudyFolder,
        *,
        memory: int,
        threads: int,
        reporter: Reporter,
    ) -> None:
        self._folder, self._reporter = folder, reporter
        cells = list({cell.entry.key: cell for cell in cells}.values())  # equal cells share runs
        self.stored = {c.entry.key: folder.stored(c.entry.key, rule, reporter.note) for c in cells}
        self.reused = sum(r.runs for stored in self.stored.values() for r in stored.records)
        targets = _targets(cells, self.stored, memory, threads, reporter)

        # Cells on one network share its tensors, and run one after another.
        groups: dict[tuple[Problem, bool], list[Cell]] = {}
        for cell in cells:
            if cell.entry.key in targets:
                groups.setdefault((cell.problem, cell.settings.additive), []).append(cell)
        self._changed: dict[str, CellJob] = {}
        self._jobs = []
        for (problem, additive), group in groups.items():
            heuristics = frozenset().union(*(cell.settings.heuristics for cell in group))
            parcel = Parcel(problem, heuristics, additive)
            for cell in group:
                key = cell.entry.key
                job = CellJob(cell, parcel, targets[key], rule, self.stored[key], self._changed)
                self._jobs.append(job)
        self._finished = len(cells) - len(self._jobs)

    def _store_changes(self, machine: dict[str, Any]) -> None:
        for key, job in list(self._changed.items()):
            job.store(self._folder, machine)
            self.stored[key] = job.stored()
            self._finished += bool(self._changed.pop(key).status)

    def run(self, pool: Pool, backend: str, time_limit: float) -> Outcome:
        machine = hardware(backend, 1, cluster=not isinstance(pool, LocalPool))
        dispatcher = Dispatcher(
            self._jobs, pool, self._reporter, backend=backend, time_limit=time_limit
        )
        with self._reporter.bar(len(self.stored), "cells") as advance:

            def after_round() -> None:
                self._store_changes(machine)
                advance(self._finished)

            try:
                outcome = dispatcher.run(after_round)
            except InputError as error:
                raise InputError(
                    f"{error} The runs stored so far are safe, and the same command continues."
                ) from None
        self._changed |= {job.cell.entry.key: job for job in self._jobs if not job.status}
        self._store_changes(machine)
        self._folder.tidy(
            (key, span(stored.first)) for key, stored in self.stored.items() if stored.first
        )
        return outcome

"""A study's folder: an index, and a stored result for each range of runs. See docs/studies.md.

There are no locks. A range's content follows from its name, it appears by one rename, and it is
removed only once a range that contains it is stored. So whatever other processes do, and wherever
this one dies, every range in the folder is right.
"""

import itertools
import json
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from sgs_jit.formats.files import blaming
from sgs_jit.model.errors import InputError
from sgs_jit.results import store
from sgs_jit.results.record import Record, strict
from sgs_jit.study.stopping import Check, Rule, check, most_operations
from sgs_kernels.layout import ARITHMETIC_VERSION

INDEX, CELLS, TABLE = "study.json", "cells", "cells.csv"
FORMAT, FORMAT_VERSION = "sgs-jit study", 1
STALE_SECONDS = 3600  # no live process keeps a draft this long
ATTEMPTS = 4  # at what another process may be changing

_RANGE = re.compile(r"([0-9a-f]{16})\.(0|[1-9][0-9]*)-([1-9][0-9]*)")


class Entry(NamedTuple):
    """A cell in the index."""

    key: str  # a hash of all that decides its runs
    network: str
    family: str | None
    grid: Mapping[str, Any]
    turn: int = 0  # decides its shard, and stays as the study grows


class Index(NamedTuple):
    name: str
    rule: Rule
    entries: Sequence[Entry]
    arithmetic_version: int = ARITHMETIC_VERSION


class Stored(NamedTuple):
    """What a folder holds of a cell."""

    records: list[Record]  # those that the rule can use: in run order, and not overlapping
    checks: dict[int, Check]
    status: str  # "done", "censored", "imprecise" or "unfinished"

    @property
    def first(self) -> Record | None:
        """The record that starts at run 0."""
        return self.records[0] if self.records and not self.records[0].first_run else None


class StoredCell(NamedTuple):
    network: str  # its name in the study
    grid: Mapping[str, Any]  # axis -> value, as the study wrote them
    record: Record
    status: str
    family: str | None  # shared by generated networks that differ only in their seed
    path: Path  # of the record


def span(record: Record) -> range:
    return range(record.first_run, record.first_run + record.runs)


def is_study(folder: store.Folder) -> bool:
    return os.path.isfile(Path(folder, INDEX))


def _parse_index(data: bytes) -> Index:
    try:
        content = json.loads(data)
        if content["format"] != FORMAT:
            raise ValueError
        version = content["format_version"]
        if version <= FORMAT_VERSION:
            entries = [Entry(**entry) for entry in content["cells"]]
            rule = content["rule"]
            budget = rule["budget"] and float(rule["budget"])
            rule = Rule(int(rule["runs"]), rule["precision"], budget)
            return Index(content["name"], rule, entries, content["arithmetic_version"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(
            f"{INDEX} is damaged, or is another program's. If this is a study's folder, delete "
            "that file and sweep again: no runs are lost. Otherwise choose another folder."
        ) from None
    raise InputError(
        f"the study is stored in format {version}, and this release reads formats up to "
        f"{FORMAT_VERSION}. Upgrade sgs-jit."
    )


def _usable(records: list[Record], rule: Rule) -> Stored:
    checks: dict[int, Check] = {}
    for record in records:
        checks |= {runs: Check(*seen) for runs, *seen in record.details.get("checks", ())}
        if not record.first_run:
            checks[record.runs] = check(record.histograms)
    limits = (records[0].settings[name] for name in ("max_flips", "max_tries", "max_run_flips"))
    goal, status = rule.goal(checks, most_operations(*limits))
    chosen: list[Record] = []
    for record in sorted(records, key=lambda record: (record.first_run, -record.runs)):
        reached = span(chosen[-1]).stop if chosen else 0
        if reached <= record.first_run and span(record).stop <= goal:
            chosen.append(record)
    whole = chosen and span(chosen[0]) == range(goal)
    return Stored(chosen, checks, status if whole and status else "unfinished")


class StudyFolder:
    def __init__(self, folder: store.Folder) -> None:
        if not os.fspath(folder) or "\0" in os.fspath(folder):
            raise InputError(f"a study needs the name of a folder, not {os.fspath(folder)!r}.")
        self.path = Path(os.path.expanduser(folder))
        self._listing: dict[str, set[range]] | None = None

    def read_index(self) -> Index:
        with blaming(self.path):
            try:
                return _parse_index((self.path / INDEX).read_bytes())
            except (FileNotFoundError, NotADirectoryError):
                raise InputError(
                    f"there is no {INDEX} here. Name a folder that sweep wrote."
                ) from None
            except OSError as error:
                raise InputError(f"{INDEX} cannot be read ({error.strerror}).") from None

    def check_destination(self) -> None:
        """Refuses a place where a study would fail, or would replace files that are not its own."""
        home = next(at for at in (self.path, *self.path.absolute().parents) if os.path.lexists(at))
        if not os.path.isdir(home):
            raise InputError(f"{home}: this is not a folder. Choose another name for --out.")
        if is_study(self.path):
            if (version := self.read_index().arithmetic_version) != ARITHMETIC_VERSION:
                raise InputError(
                    f"{self.path}: these runs were made with arithmetic version {version}, and "
                    f"this release has {ARITHMETIC_VERSION}. Choose another folder."
                )
        elif not os.access(home, os.W_OK):
            raise InputError(f"{home}: this folder is not writable. Choose another for --out.")
        elif os.path.lexists(self.path / TABLE) and not os.path.isdir(self.path / CELLS):
            raise InputError(f"{self.path}: a study would replace {TABLE}. Choose another folder.")

    def take_turns(self, entries: Sequence[Entry]) -> list[Entry]:
        """Numbers the cells. Those known here keep their number, and so their shard."""
        known = self.read_index().entries if is_study(self.path) else ()
        turns = {entry.key: entry.turn for entry in known}
        if turns.keys().isdisjoint(entry.key for entry in entries):
            turns = {}
        fresh = itertools.count(max(turns.values(), default=-1) + 1)
        for entry in entries:
            if entry.key not in turns:
                turns[entry.key] = next(fresh)
        return [entry._replace(turn=turns[entry.key]) for entry in entries]

    def _unwritable(self, error: OSError) -> store.NotStoredError:
        return store.NotStoredError(
            f"{self.path}: the study cannot be written ({error.strerror or error}). "
            "Check that the place is writable and has room."
        )

    def write_text(self, name: str, text: str) -> None:
        """Replaces a file at once, unless it has this text already."""
        path, data = self.path / name, text.encode()
        with suppress(OSError):
            if path.read_bytes() == data:
                return
        draft = self.path / CELLS / f".draft-{os.urandom(6).hex()}"
        try:
            draft.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        except OSError as error:
            with suppress(OSError):
                draft.unlink()
            raise self._unwritable(error) from None

    def write_index(self, index: Index) -> None:
        budget = index.rule.budget
        content = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "arithmetic_version": index.arithmetic_version,
            "name": index.name,
            "rule": index.rule._asdict() | {"budget": strict(budget) or (budget and "inf")},
            "cells": [entry._asdict() for entry in index.entries],
        }
        self.write_text(INDEX, json.dumps(content, allow_nan=False, indent=1) + "\n")

    def place(self, key: str, runs: range) -> Path:
        return self.path / CELLS / f"{key}.{runs.start}-{runs.stop}"

    def ranges(self, key: str) -> set[range]:
        """Those stored when the folder was last listed, and since then by this process."""
        if self._listing is None:
            self._listing = {}
            try:
                names = os.listdir(self.path / CELLS)
            except FileNotFoundError:
                names = []
            except OSError as error:
                raise InputError(
                    f"{self.path / CELLS} cannot be read ({error.strerror})."
                ) from None
            for match in filter(None, map(_RANGE.fullmatch, names)):
                runs = range(int(match[2]), int(match[3]))
                self._listing.setdefault(match[1], set()).add(runs)
        return self._listing.setdefault(key, set())

    def records(self, key: str, on_damage: Callable[[str], None] | None = None) -> list[Record]:
        """Every stored range. With `on_damage`, one that cannot be read is set aside."""
        while True:
            records, vanished = [], False
            for runs in sorted(self.ranges(key), key=lambda runs: (runs.start, runs.stop)):
                path = self.place(key, runs)
                try:
                    records.append(self._load(path, runs))
                except InputError as error:
                    if os.path.lexists(path):
                        if on_damage is None:
                            raise
                        self._set_aside(path, error)
                        on_damage(f"{error} It is set aside, and its runs are made again.")
                    vanished = True  # perhaps into a longer range, by another process
            if not vanished:
                break
            self._listing = None
        for record in records[1:]:
            if differences := record.mismatches(records[0]):
                raise InputError(
                    f"{self.place(key, span(record))}: these runs differ from the cell's others "
                    f"in {', '.join(differences)}. Remove them."
                )
        return records

    @staticmethod
    def _load(path: Path, runs: range) -> Record:
        record = store.load(path)
        if span(record) != runs or record.details.get("cell") != path.stem:
            raise InputError(f"{path}: it holds other runs than its name says. Remove it.")
        return record

    @staticmethod
    def _set_aside(path: Path, cause: InputError) -> None:
        try:
            path.rename(path.with_name(f"{path.name}.damaged-{os.urandom(3).hex()}"))
        except FileNotFoundError:
            pass
        except OSError:
            raise cause from None

    def stored(
        self, key: str, rule: Rule, on_damage: Callable[[str], None] | None = None
    ) -> Stored:
        records = self.records(key, on_damage)
        return _usable(records, rule) if records else Stored([], {}, "unfinished")

    def save(self, key: str, record: Record) -> None:
        """Stores a range, and then removes those inside it."""
        runs, known = span(record), self.ranges(key)
        for attempt in range(ATTEMPTS):
            try:
                if not os.path.isfile(self.place(key, runs) / store.MANIFEST):
                    store.save(record, self.place(key, runs))
                break
            except InputError as error:
                if attempt == ATTEMPTS - 1:
                    raise store.NotStoredError(str(error)) from None
        known.add(runs)
        self.drop_inside(key, runs)

    def drop_inside(self, key: str, runs: range) -> None:
        known = self.ranges(key)
        for old in [old for old in known if runs.start <= old.start and old.stop <= runs.stop]:
            if old != runs:
                known.remove(old)
                trash = self.path / CELLS / f".draft-{os.urandom(6).hex()}"
                with suppress(OSError):  # renamed first, so that nobody reads half of it
                    self.place(key, old).rename(trash)
                    shutil.rmtree(trash)

    def tidy(self, whole: Iterable[tuple[str, range]]) -> None:
        """Removes what killed or rival processes left: old drafts, and ranges inside these."""
        self._listing = None
        for key, runs in whole:
            if runs in self.ranges(key):
                self.drop_inside(key, runs)
        for draft in (self.path / CELLS).glob(".draft-*"):
            with suppress(OSError):
                if time.time() - draft.stat().st_mtime > STALE_SECONDS:
                    shutil.rmtree(draft) if draft.is_dir() else draft.unlink()


def load_cells(folder: store.Folder) -> list[StoredCell]:
    """The cells that have runs, in the study's order, each with its runs from run 0 on."""
    study = StudyFolder(folder)
    index, cells = study.read_index(), []
    for entry in index.entries:
        stored = study.stored(entry.key, index.rule)
        if record := stored.first:
            path = study.place(entry.key, span(record))
            cells.append(
                StoredCell(entry.network, entry.grid, record, stored.status, entry.family, path)
            )
    return cells

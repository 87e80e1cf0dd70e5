"""One case from start to finish: its optimum, and then its runners-up or its conflict."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sgs_jit.exact.flat import all_alive, cut, fix, integers, propagate, value_of
from sgs_jit.exact.supervision import Stopped, check
from sgs_jit.model.network import Evidence
from sgs_jit.solver.parts import Means, Part
from sgs_jit.solver.portfolio import search
from sgs_jit.solver.ranking import Ranking
from sgs_kernels.cpu.solve.model import Model
from sgs_kernels.layout import Array, new_stop_flag

OPTIMUM_SHARE = 0.85  # of the time, when runners-up are wanted too
TRIAL_SHARE = 0.1  # for deciding whether one set of observations is possible


class Limits(NamedTuple):
    top: int
    seconds: float
    threads: int
    memory: float  # bytes
    seed: int


@dataclass
class Answer:
    explanations: list[Array] = field(default_factory=list)  # best first
    values: list[float] = field(default_factory=list)
    proved: int = 0  # how many of the first are
    bound: float = math.inf
    finished: bool = False
    conflict: list[int] = field(default_factory=list)  # observed nodes
    seconds: float = 0.0


def _observe(model: Model, evidence: Evidence) -> Array:
    observed, states = np.zeros(model.nodes, np.bool_), integers(model.nodes)
    nodes = np.fromiter(evidence, np.int64)
    observed[nodes], states[nodes] = True, np.fromiter(evidence.values(), np.int64)
    return fix(model, all_alive(model), observed, states)


class Job:
    """One thread calls `run`. Another must call `watch` now and then, and may `halt` it."""

    def __init__(self, model: Model, own: Evidence, evidence: Evidence, limits: Limits) -> None:
        """`own` is the part of the evidence that belongs to the network, and is never to blame."""
        self.model, self.own, self.evidence, self.limits = model, own, evidence, limits
        self.answer = Answer()
        self.root: Part | None = None
        self._alarm = math.inf, new_stop_flag()
        self._end, self._halted = math.inf, False

    def watch(self) -> None:
        deadline, stop = self._alarm
        if time.perf_counter() >= deadline:
            stop[0] = 1

    def halt(self) -> None:
        self._halted = True
        self._alarm[1][0] = 1

    def _phase(self, share: float) -> Means:
        """A fresh stop flag, which is raised after that share of the time limit."""
        now, stop = time.perf_counter(), new_stop_flag()
        self._alarm = min(self._end, now + share * self.limits.seconds), stop
        if self._halted or now >= self._end:
            stop[0] = 1
        return Means(self.limits.memory, self._random, stop)

    def run(self) -> None:
        began = time.perf_counter()
        self._end = began + self.limits.seconds
        self._random = np.random.default_rng(self.limits.seed)
        with suppress(Stopped):
            self._solve()
        self.root, self.answer.seconds = None, time.perf_counter() - began

    def _solve(self) -> None:
        answer, root = self.answer, Part(self.model)
        self.root = root
        means = self._phase(OPTIMUM_SHARE if self.limits.top > 1 else 1)
        search(root, _observe(self.model, self.evidence), means, self.limits.threads)
        solved, answer.bound = not root.unsolved(), root.bound
        if answer.bound == -math.inf:
            answer.finished = True
            self._blame()
        elif root.value > -math.inf:
            self._keep([root.explanation()], solved)
            if self.limits.top > 1:
                self._rank(solved)
            else:
                answer.finished = solved

    def _keep(self, explanations: list[Array], proved: int) -> None:
        answer = self.answer
        answer.explanations, answer.proved = explanations, proved
        answer.values = [value_of(self.model, explanation) for explanation in explanations]
        answer.bound = answer.values[0] if proved else max(answer.bound, answer.values[0])

    def _rank(self, solved: bool) -> None:
        means, alive = self._phase(1), _observe(self.model, self.evidence)
        propagate(self.model, alive, means.stop)
        whole = cut(self.model, alive)
        ranking = Ranking(whole.model, self.limits.top, whole.project(self.answer.explanations[0]))
        with suppress(Stopped):
            if solved:
                ranking.prove(means)
            while not ranking.complete:
                ranking.look_around(means)
        self._keep([whole.lift(found) for found in ranking.best()], ranking.proved)
        self.answer.finished = ranking.complete

    def _blame(self) -> None:
        """Drops observations for as long as the rest are proved impossible too."""
        self.answer.conflict = [node for node in self.evidence if node not in self.own]
        zeros = self.model._replace(values=np.where(self.model.values > -np.inf, 0.0, -np.inf))

        def by_propagation(alive: Array) -> bool:
            return propagate(zeros, alive, self._phase(1).stop) is not None

        def by_search(alive: Array) -> bool:
            check(self._phase(1).stop)
            trial = Part(zeros)
            search(trial, alive, self._phase(TRIAL_SHARE), self.limits.threads)
            return trial.bound == -math.inf

        if by_propagation(_observe(zeros, self.evidence)):
            self._shrink_conflict(by_propagation)
        self._shrink_conflict(by_search)

    def _shrink_conflict(self, impossible: Callable[[Array], bool]) -> None:
        size = len(self.answer.conflict)
        while size:
            at = 0
            while at < len(self.answer.conflict):
                rest = self.answer.conflict[:at] + self.answer.conflict[at + size :]
                kept = {node: self.evidence[node] for node in (*self.own, *rest)}
                if impossible(_observe(self.model, kept)):
                    self.answer.conflict = rest
                else:
                    at += size
            size //= 2

"""The lanes kernel makes the general kernel's runs."""

import math
import random

import numpy as np
import pytest

from sgs_jit.compile.formula import as_formula
from sgs_jit.engine.backends import start_cpu
from sgs_jit.engine.collect import collect
from sgs_jit.engine.cpu import LEAST_LANES_RUNS, LanesWorker
from sgs_jit.engine.cuda import same_runs
from sgs_jit.engine.progress import Reporter
from sgs_jit.engine.shard import new_stop_flag
from sgs_jit.formats.load import load_network
from sgs_jit.results.settings import Settings
from sgs_kernels.cpu.lanes.layout import WIDTH
from tests.reference.networks import make_network, optimum
from tests.support import compiled_for, cpu_worker

OPERATORS = ("AG", "AN", "MG", "MN", "NU")
RUNS = range(2**32 - 50, 2**32 + 51)


def constraints(seed):
    """Tables of 0s and 1s over one to five nodes, a constant, and a node in no table."""
    rng = random.Random(seed)
    tables = [((0,), [0.3, 0.3])]
    for _ in range(14):
        scope = rng.sample(range(9), rng.choice([1, 2, 3, 3, 3, 3, 4, 5]))
        values = np.ones(2 ** len(scope))
        values[rng.sample(range(len(values)), rng.randint(1, max(1, len(values) // 4)))] = 0
        tables.append((scope, values.reshape([2] * len(scope))))
    return make_network(tables, sizes=[2] * 10)


def formula_of(network, evidence):
    settings = Settings(init={}, search={}, target=0)
    return as_formula(compiled_for(network, {**network.evidence, **evidence}, settings))


def both(network, evidence, settings):
    compiled = compiled_for(network, evidence, settings)
    (lanes,) = start_cpu(compiled, settings, 1, Reporter(False), rows=True).workers
    assert isinstance(lanes, LanesWorker)
    return lanes, cpu_worker(compiled, settings)


def assert_same(network, evidence, settings):
    workers = both(network, evidence, settings)
    for runs in RUNS, range(LEAST_LANES_RUNS):
        assert same_runs(
            *(worker.run(runs.start, len(runs), new_stop_flag()) for worker in workers)
        )


@pytest.mark.parametrize("utility", ["multiplicative", "additive"])
@pytest.mark.parametrize("operator", [*OPERATORS, "all"])
def test_each_operator(operator, utility):
    search = dict.fromkeys(OPERATORS, 0.2) if operator == "all" else {operator: 1}
    for seed in range(8):
        network, evidence = constraints(seed), {3: 1} if seed % 2 else {}
        if not formula_of(network, evidence):
            evidence = {}  # it left a table all zero
        target = optimum(network, evidence, utility)[0] - seed % 3 // 2
        budgets = {"max_flips": 9, "max_tries": 4, "max_run_flips": 30, "seed": 2**64 - 1 - seed}
        give_up = seed > 5 and operator in OPERATORS[:4]
        settings = Settings(
            init={"UN": 1},
            search=search,
            utility=utility,
            target=target,
            give_up=give_up,
            **budgets,
        )
        assert_same(network, evidence, settings)


@pytest.mark.parametrize("spec", ["v=30,c=102", "v=20,c=16,leaves=xor", "v=100,c=380"])
@pytest.mark.parametrize("max_flips", [0, 200])
def test_bpart(spec, max_flips):
    network = load_network(f"bpart:{spec}")
    target = -(len(network.names) - len(network.evidence)) * math.log(2)
    search = {"AG": 0.5, "AN": 0.1, "MG": 0.1, "MN": 0.1, "NU": 0.2}
    init = {"UN": 0.5, "FS": 0.5}
    settings = Settings(init=init, search=search, target=target, max_flips=max_flips, max_tries=2)
    assert_same(network, network.evidence, settings)


def test_a_stop_leaves_no_gap():
    network = load_network("bpart:v=30,c=102")
    settings = Settings(init={"UN": 1}, search={"AG": 0.7, "NU": 0.3}, target=-20.8)
    lanes, general = both(network, network.evidence, settings)
    stopped = collect([lanes], range(10**6), time_limit=0.02, shard_size=10**6).shard
    whole = general.run(0, stopped.end, new_stop_flag()).rows[0]
    cut = stopped.rows[0] != whole
    assert 0 < cut.sum() <= WIDTH and not stopped.rows[0]["succeeded"][cut].any()


@pytest.mark.parametrize(
    "spec",
    [
        "bpart:v=30,c=60,roots=random",
        "bpart:v=10,c=20,s=3",
        "bpart:v=200,c=2000,satisfiable=false",
        "bpart:v=5,c=300,satisfiable=false",
    ],
)
def test_other_networks_are_left_to_the_general_kernel(spec):
    assert formula_of(load_network(spec), {}) is None


@pytest.mark.parametrize(("init", "search"), [("UN", "SS"), ("BDP", "AG"), ("FS", "AG")])
def test_so_are_other_heuristics(init, search):
    network = load_network("bpart:v=8,c=12")  # with its leaves free, FS is not UN
    target = -8 * math.log(2)
    settings = Settings(init={init: 1}, search={search: 1}, target=target, max_flips=9, max_tries=2)
    assert_same(network, dict(list(network.evidence.items())[:6]), settings)

"""The exact chain: the time of a whole `hitting_time`, and its solver beside SciPy's BiCGSTAB."""

import argparse
import time

import numpy as np
from common import print_machine
from scipy import sparse
from scipy.sparse.linalg import bicgstab

import sgs_jit
from sgs_jit.analysis.markov.linear import System

PEER_STEPS = 1000


def cases(bits):
    formula, network = f"bpart:v={bits},c={bits * 4},seed=1", f"random:n={bits},states=2,seed=1"
    yield formula, {"max_flips": "inf"}
    yield formula, {}
    yield network, {"search": "MG=0.99,NU=0.01", "max_flips": "inf"}
    yield f"random:n={bits - 4},states=2,seed=1", {"search": "SS", "max_flips": "inf"}


def timed(function, *arguments, **options):
    began = time.perf_counter()
    value = function(*arguments, **options)
    return value, time.perf_counter() - began


def against_peer(chain):
    """Both solve the same system. The peer gets the diagonal preconditioner and six digits."""
    live = ~chain.optimal
    moves, ones = chain.moves[live][:, live], np.ones(live.sum())
    leak = (chain.moves @ chain.optimal.astype(float))[live]
    (ours, _), our_seconds = timed(lambda: System(moves, leak).solve(ones))
    matrix = sparse.csr_array(sparse.eye_array(len(ones)) - moves)
    options = {"rtol": 1e-6, "maxiter": PEER_STEPS, "M": sparse.diags_array(1 / matrix.diagonal())}
    (theirs, _), seconds = timed(bicgstab, matrix, ones, **options)
    error = np.abs(theirs / ours - 1).max()
    return f"solver {our_seconds:.1f} s, BiCGSTAB {seconds:.1f} s and off by {error:.0e}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bits", type=int, default=18, help="log2 of the number of states")
    parser.add_argument("--no-peer", action="store_true")
    arguments = parser.parse_args()
    print_machine()
    sgs_jit.hitting_time("random:n=13,states=2", max_flips="inf")  # loads the kernels
    for network, options in cases(arguments.bits):
        result, seconds = timed(sgs_jit.hitting_time, network, **options, progress=False)
        cutoff = result.settings.max_flips
        print(f"{network}, {options.get('search', 'default search')}, MAX-FLIPS {cutoff or 'inf'}")
        print(f"  {result.states:,} states, {result.expected_flips:,.2f} flips: {seconds:.1f} s")
        if cutoff is None and not arguments.no_peer:
            print(f"  {against_peer(result._try.chain)}", flush=True)


if __name__ == "__main__":
    main()

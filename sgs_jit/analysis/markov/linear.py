"""Solving (I - Q)x = b for the transient states of a chain.

A search has traps that it leaves once in 10^12 steps, so 1 - Q[i, i] and every pivot would be lost
to cancellation. The matrix is therefore given as its moves between distinct states and each state's
`leak` out of the system, and every diagonal entry is formed as a sum.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import LinearOperator, gmres

from sgs_jit.results.estimates import Floats

Sparse = Any

DIRECT_STATES = 4096  # a sparse LU of a hypercube fills in, and is slower than a dense one
COARSEST_STATES = 1024
SETTLING_STEPS = 40
KRYLOV_STEPS = 40
REFINEMENTS = 12
TOLERANCE = 1e-9


def _factor(block: Floats, leak: Floats) -> None:
    """LU in place, with the pivots of Grassmann, Taksar and Heyman: no step subtracts."""
    half = len(leak) // 2
    if half == 0:
        block[0, 0] = max(leak[0], np.finfo(float).tiny)
        return
    head, right, below = block[:half, :half], block[:half, half:], block[half:, :half]
    _factor(head, leak[:half] - right.sum(axis=1))
    lower = {"lower": True, "unit_diagonal": True, "check_finite": False}
    right[:] = linalg.solve_triangular(head, right, **lower)
    below[:] = linalg.solve_triangular(head, below.T, trans="T", check_finite=False).T
    block[half:, half:] -= below @ right
    passed_on = below @ linalg.solve_triangular(head, leak[:half], **lower)
    _factor(block[half:, half:], leak[half:] - passed_on)


class _Direct:
    def __init__(self, moves: Sparse, leak: Floats) -> None:
        block = -moves.toarray()
        _factor(block, leak)
        self._factors = np.asfortranarray(block), np.arange(len(leak))

    def solve(self, b: Floats, transposed: bool) -> Floats:
        return linalg.lu_solve(self._factors, b, trans=int(transposed), check_finite=False)


class _Multilevel:
    """One cycle of aggregation multigrid, whose aggregates are the traps' basins.

    Gauss-Seidel settles the motion within a basin; the rare hops between basins, each of which
    would cost GMRES a step of its own, form the next level's chain.
    """

    def __init__(self, moves: Sparse, leak: Floats) -> None:
        from sgs_kernels.cpu.passage import sweeps

        self._sweeps, self._moves, self._leak = sweeps, moves, leak
        self._diagonal = leak + moves.sum(axis=1)
        basin, bottoms = self._basins()
        states, count = np.arange(len(leak)), basin.max() + 1
        inside = np.repeat(basin, np.diff(moves.indptr)) == basin[moves.indices]
        weights = self._settle(self._masked(inside), bottoms)
        weights /= np.bincount(basin, weights)[basin]
        self._spread = sparse.csr_array((np.ones(len(leak)), (states, basin)))
        self._average = sparse.csr_array((weights, (basin, states)))
        hops = without_diagonal(self._average @ self._masked(~inside) @ self._spread)
        kind = _Direct if count <= COARSEST_STATES else _Multilevel
        self._coarse: _Direct | _Multilevel = kind(hops, self._average @ leak)

    def _masked(self, keep: Any) -> Sparse:
        moves = self._moves
        return sparse.csr_array((moves.data * keep, moves.indices, moves.indptr), moves.shape)

    def _basins(self) -> tuple[Any, Any]:
        """Each state's basin under its likeliest move, and the states at which those moves end."""
        states = np.arange(len(self._leak))
        following = np.empty_like(states)
        self._sweeps.likeliest(*_arrays(self._moves), self._leak, following)
        exits = np.flatnonzero(following == states)
        following[exits] = exits[:1]  # all that drains out is one basin, so each level halves
        links = sparse.csr_array((np.ones(len(states)), (states, following)), self._moves.shape)
        basin = csgraph.connected_components(links, directed=False)[1]
        for _ in range(len(states).bit_length()):
            following = following[following]
        return basin, np.union1d(following, exits)

    def _settle(self, inside: Sparse, bottoms: Any) -> Floats:
        """About the time spent at each state by a chain that starts at the bottom of its basin."""
        flow, total = np.zeros(len(self._leak)), np.full(len(self._leak), 1e-60)
        flow[bottoms] = 1
        for _ in range(SETTLING_STEPS):
            total += flow
            flow = (flow / self._diagonal) @ inside
        return total / self._diagonal

    @cached_property
    def _reversed(self) -> Sparse:
        return without_diagonal(self._moves.T)

    def apply(self, x: Floats, transposed: bool) -> Floats:
        if transposed:
            return self._diagonal * x - self._reversed @ x
        out = np.empty_like(x)
        self._sweeps.apply(*_arrays(self._moves), self._leak, x, out)
        return out

    def solve(self, b: Floats, transposed: bool) -> Floats:
        arrays = _arrays(self._reversed if transposed else self._moves)
        down, up = (
            (self._spread.T, self._average.T) if transposed else (self._average, self._spread)
        )
        x = np.zeros(len(b))
        self._sweeps.relax(*arrays, self._diagonal, b, x)
        x += up @ self._coarse.solve(down @ (b - self.apply(x, transposed)), transposed)
        self._sweeps.relax(*arrays, self._diagonal, b, x)
        return x


def _arrays(moves: Sparse) -> tuple[Any, Any, Floats]:
    return moves.indptr, moves.indices, moves.data


def without_diagonal(matrix: Sparse) -> Sparse:
    """A copy in CSR form with 32-bit indices, which the kernels are compiled for."""
    matrix = sparse.csr_array(matrix, copy=True)
    rows = np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))
    matrix.data[rows == matrix.indices] = 0
    matrix.eliminate_zeros()
    matrix.indices = matrix.indices.astype(np.int32, copy=False)
    matrix.indptr = matrix.indptr.astype(np.int32, copy=False)
    return matrix


def _refine(cycle: _Multilevel, b: Floats, transposed: bool) -> tuple[Floats, float]:
    """GMRES on the residual, again and again.

    The residual is kept apart from the sum of the corrections, so it can fall far below the
    rounding of that sum.
    """

    def operator(function: Callable[[Floats, bool], Floats]) -> Any:
        return LinearOperator((len(b), len(b)), lambda x: function(x, transposed), dtype=float)

    system = operator(lambda x, transposed: cycle.solve(cycle.apply(x, transposed), transposed))
    x, residual, best = np.zeros(len(b)), b, (np.zeros(len(b)), np.inf)
    for _ in range(REFINEMENTS):
        right = cycle.solve(residual, transposed)
        correction, _ = gmres(system, right, rtol=1e-7, restart=KRYLOV_STEPS, maxiter=1)
        x, residual = x + correction, residual - cycle.apply(correction, transposed)
        error = float(np.linalg.norm(residual, 1 if transposed else np.inf))
        if error < best[1]:
            best = x, error
        if not error > TOLERANCE:
            break
    return best


class System:
    """I - Q, for states that can all reach one that leaks."""

    def __init__(self, moves: Sparse, leak: Floats) -> None:
        kind = _Direct if len(leak) <= DIRECT_STATES else _Multilevel
        with np.errstate(all="ignore"):
            self._solver = kind(without_diagonal(moves), leak)

    def solve(self, b: Floats, *, transposed: bool = False) -> tuple[Floats, float]:
        """x and the norm of its residual, which is given as 0 after elimination.

        The inverse has no negative entry, so with b all ones that norm bounds the relative error
        of every entry of x.
        """
        with np.errstate(all="ignore"):
            if isinstance(self._solver, _Multilevel):
                return _refine(self._solver, b, transposed)
            x = self._solver.solve(b, transposed)
        return x, 0.0 if np.all(x < 1e300) else np.inf

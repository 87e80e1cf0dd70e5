"""Choosing how chains are laid over a device."""

from typing import NamedTuple

from sgs_kernels.cuda.device import Device
from sgs_kernels.cuda.layout import MAX_THREADS, SHORT_BINS, Variant, chain_fields, variant_for
from sgs_kernels.layout import HISTOGRAMS, Tensors

TEAMS = {"thread": 1, "warp": 32}

# These thresholds come from counting instructions and bytes. `scripts/gpu-check` times the others.
THREAD_NODES = 64
THREAD_TILE_BYTES = 48 * 1024
THREAD_FOREST_ENTRIES = 4096
SHARED_WARPS = {"thread": 4, "warp": 8}  # with room for fewer, latency costs more than is saved
STAGED_SHARE = 4  # the network may take up to this fraction (1/4) of a block's shared memory

BINS_BYTES = 4 * len(HISTOGRAMS) * SHORT_BINS
RESERVED_BYTES = 1024  # of shared memory, by CUDA, for each block
MOST_BLOCKS = 16  # on one multiprocessor, on the cards that allow fewest


class Tuning(NamedTuple):
    """Choices that change speed and nothing else. None leaves one to `choose_shape`."""

    mapping: str | None = None
    shared_network: bool | None = None
    shared_chains: bool | None = None
    warps: int | None = None  # in a block
    patience: int = 96  # steps that a warp's lanes may idle, in all, before they start new tries
    cycles: int = 50_000_000  # in a launch: 30 to 50 ms, far below a desktop's watchdog


class Shape(NamedTuple):
    variant: Variant
    warps: int  # in a block
    blocks: int  # that the device holds at once
    shared_bytes: int  # of a block


def _mapping(tensors: Tensors) -> str:
    small = (
        len(tensors.graph.nodes) <= THREAD_NODES
        and len(tensors.forest.entries) <= THREAD_FOREST_ENTRIES
        and chain_fields(tensors, variant_for(tensors, 1))["tile_bytes"] <= THREAD_TILE_BYTES
    )
    return "thread" if small else "warp"


def choose_shape(device: Device, tensors: Tensors, network_bytes: int, tuning: Tuning) -> Shape:
    """The shape that keeps the most warps resident. Raises ValueError if a tuning cannot fit."""
    mapping = tuning.mapping or _mapping(tensors)
    variant = variant_for(tensors, TEAMS[mapping])
    tile = chain_fields(tensors, variant)["tile_bytes"]
    staged, shared = tuning.shared_network, tuning.shared_chains
    if staged is None:
        staged = network_bytes <= device.shared_per_block // STAGED_SHARE
    fixed = BINS_BYTES + staged * network_bytes
    if shared is None:
        shared = fixed + SHARED_WARPS[mapping] * tile <= device.shared_per_block
    variant = variant._replace(shared_network=staged, shared_chains=shared)

    # Registers are given out in eights to a lane, from four separate files.
    warp_registers = 32 * 8 * -(-device.kernel(variant).registers // 8)
    most_warps = min(
        device.threads_per_processor // 32,
        device.registers_per_processor // 4 // warp_registers * 4,
    )
    shapes = []
    for warps in [tuning.warps] if tuning.warps else range(1, MAX_THREADS // 32 + 1):
        size = fixed + shared * warps * tile
        resident = min(
            MOST_BLOCKS, most_warps // warps, device.shared_per_processor // (size + RESERVED_BYTES)
        )
        if size <= device.shared_per_block:
            shapes.append(Shape(variant, warps, max(resident, 1) * device.processors, size))
    if not shapes:
        raise ValueError("that launch shape does not fit the device's shared memory")
    return max(shapes, key=lambda shape: shape.warps * shape.blocks)

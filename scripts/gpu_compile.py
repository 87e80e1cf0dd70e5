"""Compiles the CUDA kernels with NVRTC, which needs no GPU, and prints registers and spills."""

import itertools
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from sgs_kernels.cuda.layout import Variant
from sgs_kernels.cuda.source import OPTIONS, source_for

ARCHITECTURES = ("sm_75", "sm_80", "sm_90")

# For each mapping, the most code with each kind of memory and width, and a typical small one.
VARIANTS = {
    f"{mapping}, {name}": Variant(team, *flags)
    for mapping, team in (("thread", 1), ("warp", 32))
    for name, flags in {
        "everything, shared memory": (True, True, True, False, True, True, True),
        "everything, global memory, wide": (False, False, False, True, True, True, True),
        "AG, AN and NU, shared memory": (team == 1, True, True, False, True, False, False),
    }.items()
}


class Usage(NamedTuple):
    registers: int
    stack_bytes: int
    spilled_bytes: int


def compile_variant(variant: Variant, architecture: str) -> Usage:
    from cuda.bindings import nvrtc

    options = [*OPTIONS, f"-arch={architecture}", "--ptxas-options=-v", "--no-cache"]
    _, program = nvrtc.nvrtcCreateProgram(source_for(variant).encode(), b"search.cu", 0, [], [])
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [o.encode() for o in options])
        buffer = b" " * nvrtc.nvrtcGetProgramLogSize(program)[1]
        nvrtc.nvrtcGetProgramLog(program, buffer)
    finally:
        nvrtc.nvrtcDestroyProgram(program)
    log = buffer.decode()
    if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
        raise RuntimeError(log)
    counts = [
        [int(count) for count in re.findall(rf"(\d+) {what}", log)]
        for what in ("registers", "bytes stack frame", "bytes spill stores")
    ]
    if not all(counts):
        raise RuntimeError(f"ptxas reported no usage:\n{log}")
    return Usage(*map(max, counts))


def main() -> int:
    jobs = list(itertools.product(VARIANTS, ARCHITECTURES))
    print(f"{'Variant':<42}{'Target':<8}{'Registers':>10}{'Stack':>8}{'Spilled':>9}")
    spilled = 0
    with ThreadPoolExecutor() as pool:
        usages = pool.map(lambda job: compile_variant(VARIANTS[job[0]], job[1]), jobs)
        for (name, target), (registers, stack, spills) in zip(jobs, usages, strict=True):
            print(f"{name:<42}{target:<8}{registers:>10}{stack:>8}{spills:>9}", flush=True)
            spilled += spills
    return int(spilled > 0)


if __name__ == "__main__":
    sys.exit(main())

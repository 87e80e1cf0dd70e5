import importlib.util

import pytest

from scripts.gpu_compile import ARCHITECTURES, VARIANTS, compile_variant


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize(
    "name", ["thread, everything, shared memory", "warp, everything, global memory, wide"]
)
def test_nvrtc_compiles_without_spills(require, name, architecture):
    require(importlib.util.find_spec("cuda"), "NVRTC")
    usage = compile_variant(VARIANTS[name], architecture)
    assert (usage.spilled_bytes, usage.stack_bytes) == (0, 0)

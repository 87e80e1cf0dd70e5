"""The facts of `info` as text."""

from collections.abc import Iterator
from typing import Any

from sgs_jit.report import text


def _shown(value: Any) -> str:
    if isinstance(value, float):
        return text.rounded(value)
    return f"{value:,}" if isinstance(value, int) else "-" if value is None else str(value)


def _labelled(facts: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in facts.items():
        if key == "gpus":
            for gpu in value:
                size, driver = f"{gpu['memory_bytes'] / 2**30:.0f} GiB", gpu["cuda_driver"]
                yield "GPU", f"{gpu['name']}, {size}, CUDA {driver}, CuPy {gpu['cupy']}"
        elif key != "gpu_problem":
            yield key.replace("_", " ").capitalize(), _shown(value)
        elif value:
            yield "GPU", f"none: {value}"


def summarize(facts: dict[str, Any]) -> str:
    return text.rows(_labelled(facts), label_width=20)

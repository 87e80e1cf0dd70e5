"""Every call to CuPy. Device memory is plain bytes, so CuPy compiles no kernels of its own."""

from importlib import import_module
from typing import Any

import numpy as np

from sgs_kernels.cuda.layout import Variant
from sgs_kernels.cuda.source import KERNEL, OPTIONS, source_for
from sgs_kernels.layout import Array

Buffer = Any  # a one-dimensional cupy.ndarray of uint8

INSTALL = (
    "Install sgs-jit with the extra for the CUDA version that nvidia-smi shows: "
    'pip install ".[cuda12]" or ".[cuda13]" in its checkout.'
)
_INSUFFICIENT_DRIVER, _NO_DEVICE = 35, 100  # of cudaError_t


class UnavailableError(RuntimeError):
    """No GPU can be used. The message says what is missing and what to do."""


def _version(number: int) -> str:
    return f"{number // 1000}.{number % 1000 // 10}"


class Kernel:
    """One variant, compiled for one device."""

    def __init__(self, cupy: Any, device: "Device", variant: Variant) -> None:
        self._context = cupy.cuda.Device(device.index)
        with self._context:
            self._kernel = cupy.RawKernel(source_for(variant), KERNEL, options=OPTIONS)
            self.registers: int = self._kernel.num_regs  # asking compiles it
            self._kernel.max_dynamic_shared_size_bytes = device.shared_per_block

    def launch(self, blocks: int, threads: int, shared: int, job: Array, *buffers: Buffer) -> None:
        """`job` is a record array of one element, which CuPy passes by value."""
        with self._context:
            self._kernel((blocks,), (threads,), (job, *buffers), shared_mem=shared)
            self._context.synchronize()


class Device:
    """A GPU. Any thread may call it. Allocations raise MemoryError."""

    def __init__(self, cupy: Any, index: int) -> None:
        self._cupy, self.index = cupy, index
        self._kernels: dict[Variant, Kernel] = {}
        facts = cupy.cuda.runtime.getDeviceProperties(index)
        self.name: str = facts["name"].decode()
        self.capability = f"{facts['major']}.{facts['minor']}"
        self.memory: int = facts["totalGlobalMem"]
        self.processors: int = facts["multiProcessorCount"]
        self.threads_per_processor: int = facts["maxThreadsPerMultiProcessor"]
        self.registers_per_processor: int = facts["regsPerMultiprocessor"]
        self.shared_per_processor: int = facts["sharedMemPerMultiprocessor"]
        self.shared_per_block: int = facts["sharedMemPerBlockOptin"]

    def describe(self) -> dict[str, Any]:
        runtime = self._cupy.cuda.runtime
        return {
            "name": self.name,
            "compute_capability": self.capability,
            "memory_bytes": self.memory,
            "multiprocessors": self.processors,
            "cupy": self._cupy.__version__,
            "cuda_runtime": _version(runtime.runtimeGetVersion()),
            "cuda_driver": _version(runtime.driverGetVersion()),
        }

    def kernel(self, variant: Variant) -> Kernel:
        if variant not in self._kernels:
            self._kernels[variant] = Kernel(self._cupy, self, variant)
        return self._kernels[variant]

    def free_memory(self) -> int:
        with self._cupy.cuda.Device(self.index) as context:
            return int(context.mem_info[0] + self._cupy.get_default_memory_pool().free_bytes())

    def zeros(self, size: int) -> Buffer:
        with self._cupy.cuda.Device(self.index):
            return self._cupy.zeros(size, np.uint8)

    def upload(self, block: Array) -> Buffer:
        with self._cupy.cuda.Device(self.index):
            return self._cupy.asarray(block)

    def clear(self, buffer: Buffer) -> None:
        with self._cupy.cuda.Device(self.index):
            buffer.fill(0)

    def download(self, buffer: Buffer, dtype: Any) -> Array:
        with self._cupy.cuda.Device(self.index):
            return buffer.get().view(dtype)


def find_devices() -> list[Device]:
    """Every GPU that CUDA_VISIBLE_DEVICES allows. Raises UnavailableError if there is none."""
    try:
        cupy = import_module("cupy")
    except ImportError as error:
        absent = isinstance(error, ModuleNotFoundError) and error.name == "cupy"
        cause = "is not installed" if absent else f"does not load ({' '.join(str(error).split())})"
        raise UnavailableError(f"CuPy {cause}. {INSTALL}") from None
    runtime = cupy.cuda.runtime
    no_device = "no NVIDIA GPU was found. Check nvidia-smi and CUDA_VISIBLE_DEVICES."
    try:
        devices = [Device(cupy, index) for index in range(runtime.getDeviceCount())]
    except RuntimeError as error:
        status = getattr(error, "status", None)
        if status == _NO_DEVICE:
            raise UnavailableError(no_device) from None
        if status != _INSUFFICIENT_DRIVER:
            raise UnavailableError(f"CUDA does not start ({error}). Check nvidia-smi.") from None
        if driver := runtime.driverGetVersion():
            cause = f"the NVIDIA driver supports CUDA {_version(driver)}, too old for this CuPy"
            raise UnavailableError(f"{cause}. Update the driver. Or: {INSTALL}") from None
        raise UnavailableError(
            "no NVIDIA driver was found. Install the one for your GPU."
        ) from None
    if not devices:
        raise UnavailableError(no_device)
    return devices

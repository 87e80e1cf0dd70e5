"""A stand-in for the few parts of CuPy that the launcher calls. It runs kernels through shim.h.

It is stricter than CuPy: it refuses any argument that CuPy would convert or a device would misread.
"""

import ctypes
import functools
import subprocess
import tempfile
import threading
import weakref
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType, SimpleNamespace

import numpy as np

ORDERS = ("ascending", "descending", "shuffled")
SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")
SHIM = Path(__file__).with_name("shim.h")

_LAUNCHING = threading.Lock()  # the shim keeps its fibers in globals


def _compile(*arguments, flags, text=None):
    common = ["-std=c++17", "-fPIC", "-fvisibility=hidden", "-fno-gnu-unique", "-U_FORTIFY_SOURCE"]
    common += ["-fcf-protection=none", "-Wall", "-Wno-unknown-pragmas", "-Werror", *flags]
    result = subprocess.run(
        ["g++", *common, *arguments], input=text, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


@functools.cache
def _folder(flags):
    """A folder with the shim precompiled, since its headers take longer than the kernels."""
    folder = tempfile.TemporaryDirectory()
    header = Path(folder.name, "host.h")
    header.write_text("".join(line for line in SHIM.open() if line.startswith("#include")))
    _compile("-x", "c++-header", header, flags=flags)
    return folder


@functools.cache
def _build(source, name, flags):
    folder = Path(_folder(flags).name)
    library = folder / f"{len(list(folder.iterdir()))}.so"
    text = f'#include "host.h"\n#include "{SHIM}"\n{source}\nEXPORT_LAUNCH({name})\n'
    _compile("-I", folder, "-shared", "-x", "c++", "-", "-o", library, flags=flags, text=text)
    return ctypes.CDLL(str(library))


class CUDARuntimeError(RuntimeError):
    def __init__(self, status):
        super().__init__(f"CUDA error {status}")
        self.status = status


class Buffer:
    """A one-dimensional cupy.ndarray of bytes. Host code can reach it only through `get`."""

    def __init__(self, emulator, memory, device):
        self._emulator, self._memory, self._device, self.size = (
            emulator,
            memory,
            device,
            memory.size,
        )

    def _here(self):
        assert self._emulator.current_device() == self._device, "used from another device"
        return self._memory

    def __getitem__(self, part):
        assert isinstance(part, slice) and part.step is None
        assert (part.stop or 0) <= self.size
        return Buffer(self._emulator, self._memory[part], self._device)

    def fill(self, value):
        assert value == 0  # anything else would compile a kernel
        self._here().fill(0)

    def get(self):
        return self._here().copy()


class Emulator:
    """`module` goes in `sys.modules["cupy"]`. The attributes may be changed between jobs."""

    def __init__(self, *, devices=1, flags=()):
        self.devices, self.flags, self.order = devices, flags, "ascending"
        self.failure, self.driver = None, 12090  # a cudaError_t from getDeviceCount
        self.memory = self.reported_memory = 2**30
        self.edit = lambda source, device: source
        self.used, self.launches = 0, []
        self.properties = {
            "name": b"Emulated GPU",
            "major": 9,
            "minor": 0,
            "totalGlobalMem": 2**30,
            "multiProcessorCount": 2,
            "maxThreadsPerMultiProcessor": 64,
            "regsPerMultiprocessor": 65536,
            "sharedMemPerMultiprocessor": 233472,
            "sharedMemPerBlockOptin": 232448,
        }
        self._local = threading.local()
        runtime = SimpleNamespace(
            getDeviceCount=self._count,
            getDeviceProperties=lambda index: dict(self.properties),
            runtimeGetVersion=lambda: 12090,
            driverGetVersion=lambda: self.driver,
        )
        self.module = ModuleType("cupy")
        vars(self.module).update(
            __spec__=ModuleSpec("cupy", None),
            __version__="emulated",
            cuda=SimpleNamespace(runtime=runtime, Device=functools.partial(_Device, self)),
            RawKernel=functools.partial(_RawKernel, self),
            get_default_memory_pool=lambda: SimpleNamespace(free_bytes=lambda: 0),
            zeros=lambda size, dtype: self._allocate(np.zeros(size, dtype)),
            asarray=lambda array: self._allocate(array.copy()),
        )

    def _count(self):
        if self.failure:
            raise CUDARuntimeError(self.failure)
        return self.devices

    def device_stack(self):
        return vars(self._local).setdefault("stack", [])

    def current_device(self):
        assert self.device_stack(), "no device was made current"
        return self.device_stack()[-1]

    def _allocate(self, memory):
        assert memory.dtype == np.uint8 and memory.ndim == 1
        if self.used + memory.size > self.memory:
            raise MemoryError  # the base of CuPy's OutOfMemoryError
        self._charge(memory.size)
        weakref.finalize(memory, self._charge, -memory.size)
        return Buffer(self, memory, self.current_device())

    def _charge(self, size):
        self.used += size


class _Device:
    def __init__(self, emulator, index):
        assert 0 <= index < emulator.devices
        self._emulator, self._index = emulator, index

    def __enter__(self):
        self._emulator.device_stack().append(self._index)
        return self

    def __exit__(self, *_):
        self._emulator.device_stack().pop()

    def synchronize(self):
        """Launches here are over when they return."""

    @property
    def mem_info(self):
        return self._emulator.reported_memory - self._emulator.used, 2**30


class _RawKernel:
    num_regs = 96

    def __init__(self, emulator, code, name, options=()):
        assert isinstance(options, tuple)
        self._emulator, self._device = emulator, emulator.current_device()
        self._library = _build(emulator.edit(code, self._device), name, emulator.flags)
        self.max_dynamic_shared_size_bytes = 48 * 1024

    def __call__(self, grid, block, arguments, *, shared_mem):
        emulator, (blocks,), (threads,) = self._emulator, grid, block
        assert emulator.current_device() == self._device
        assert all(type(part) is tuple for part in (grid, block, arguments))
        assert blocks > 0 and threads % 32 == 0 and 0 < threads <= 512
        limit = emulator.properties["sharedMemPerBlockOptin"]
        assert shared_mem <= self.max_dynamic_shared_size_bytes <= limit
        values = [
            np.array([argument._here().ctypes.data]) if isinstance(argument, Buffer) else argument
            for argument in arguments
        ]
        assert all(isinstance(value, np.ndarray) and value.size == 1 for value in values)
        pointers = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
        sizes = (ctypes.c_long * len(values))(*(value.itemsize for value in values))
        with _LAUNCHING:
            emulator.launches.append((self._device, blocks, threads))
            order = ORDERS.index(emulator.order)
            status = self._library.launch(
                blocks, threads, shared_mem, pointers, sizes, len(values), order
            )
        if status:
            raise RuntimeError({1: "the arguments do not fit the kernel", 2: "deadlock"}[status])

"""What this machine can do, turned into the settings that make it fast or repeatable."""

import ctypes
import os
import platform
import sys

import torch
from torch import nn

from monai_siaug.params.training import Runtime
from monai_siaug.training import distributed
from monai_siaug.training.gpu_support import gpu_problem

# Compiling takes about a minute, which a run earns back after about this many input pixels.
PIXELS_WORTH_COMPILING = 4e10
SHARE_OF_GPU_FOR_PIXELS = 0.3
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def _reuse_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, and faulting it in again takes a fifth of a step."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


def prepare_process(runtime: Runtime) -> Hardware:
    """Join the other ranks and make the process-wide settings. A bundle or a stage calls this first."""
    hardware = Hardware(runtime)
    distributed.join(hardware.device)
    if hardware.on_gpu:
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # cuBLAS repeats itself only with it
        torch.backends.cudnn.benchmark = not runtime.deterministic
        torch.use_deterministic_algorithms(runtime.deterministic)
    else:
        _reuse_freed_memory()
        if problem := gpu_problem():
            print(f"Training on the processor. {problem}", file=sys.stderr)
    return hardware


class Hardware:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.device = distributed.own_device()
        self.on_gpu = self.device.type == "cuda"
        self.bf16 = self._has_bf16() if self.runtime.precision == "auto" else self.runtime.precision == "bf16"

    def _has_bf16(self) -> bool:
        if self.on_gpu:
            return torch.cuda.get_device_capability(self.device) >= (8, 0)
        return torch.cpu._is_avx512_bf16_supported()

    def autocast(self) -> torch.autocast:
        # The cache of cast weights would go stale inside a CUDA graph.
        return torch.autocast(self.device.type, torch.bfloat16, self.bf16, cache_enabled=False)

    def place[Network: nn.Module](self, network: Network) -> Network:
        return network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def compiles(self, pixels: float) -> bool:
        if self.runtime.compile != "auto":
            return self.runtime.compile
        # The compiler picks some kernels by timing them, so two runs can round differently. Its gain is
        # in fusing batch norm, which it cannot do across an exchange between ranks.
        suitable = self.on_gpu and not self.runtime.deterministic and distributed.world_size() == 1
        return suitable and pixels >= PIXELS_WORTH_COMPILING

    def holds(self, pixels: int) -> bool:
        if self.runtime.pixels != "auto":
            return self.runtime.pixels == "resident"
        # On a CPU the page cache already holds whatever fits.
        return self.on_gpu and pixels < SHARE_OF_GPU_FOR_PIXELS * torch.cuda.mem_get_info()[0]

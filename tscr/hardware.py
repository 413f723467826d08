"""Fits a run to the machine: processes, threads and precision."""

import os
from contextlib import AbstractContextManager, nullcontext

import joblib
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs


def start_accelerator(threads: int | None = None) -> Accelerator:
    """Join the launched processes, and give each its share of the cores, or else `threads`."""
    accelerator = Accelerator(kwargs_handlers=[DistributedDataParallelKwargs(broadcast_buffers=False)])
    launched = int(os.environ.get("WORLD_SIZE", 1))
    if launched != accelerator.num_processes:
        raise ValueError(
            f"{launched} processes were launched, but they cannot work together here. "
            "For several processes on a CPU, set ACCELERATE_USE_CPU=true."
        )
    if threads is None:
        threads = joblib.cpu_count(only_physical_cores=True) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        # `accelerate launch` sets OMP_NUM_THREADS unasked, to 1 or to the whole machine's cores.
        # Only a value in between is somebody's wish.
        wish = os.environ.get("OMP_NUM_THREADS", "")
        if wish.isdigit() and 1 < int(wish) < threads:
            threads = int(wish)
    torch.set_num_threads(max(1, threads))
    return accelerator


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device has instructions for it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def precision(device: torch.device, mixed: bool) -> AbstractContextManager[object]:
    """A context that uses bfloat16 if that is wanted and pays."""
    return torch.autocast(device.type, torch.bfloat16) if mixed and has_bfloat16(device) else nullcontext()

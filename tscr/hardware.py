"""Fits a run to the machine: processes, threads and precision."""

import os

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
    # `accelerate launch` sets OMP_NUM_THREADS to 1 unasked, so only a higher value is somebody's wish.
    if threads is None and os.environ.get("OMP_NUM_THREADS", "1") == "1":
        threads = joblib.cpu_count(only_physical_cores=True) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    if threads is not None:
        torch.set_num_threads(max(1, threads))
    return accelerator


def mixed_precision(accelerator: Accelerator, wanted: bool) -> torch.autocast:
    """A context in which bfloat16 is used, if it is wanted and native. Emulated, it is slower than float32."""
    if accelerator.device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.autocast("cuda", torch.bfloat16, enabled=wanted and native)
    native = accelerator.device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.autocast("cpu", torch.bfloat16, enabled=wanted and native)

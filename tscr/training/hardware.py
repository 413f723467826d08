"""Fits a run to the machine: processes, devices and precision."""

import os
from contextlib import AbstractContextManager, nullcontext
from datetime import timedelta

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs

from tscr.checkpoints.devices import checked_device

from .threads import allowed_threads

# The other processes wait while the first downloads, prepares or validates. NCCL would give up after ten minutes.
_LONGEST_WAIT = timedelta(hours=24)


def start_accelerator(threads: int | None = None, device: str | None = None) -> Accelerator:
    """Join the launched processes, each with `threads` or else its share of the cores, on `device` or else the best."""
    if threads is not None and threads < 1:
        raise ValueError(f"--threads must be at least 1, not {threads}.")
    launched, wanted = int(os.environ.get("WORLD_SIZE", 1)), checked_device(device)
    if wanted and wanted.index is not None and launched > 1:
        raise ValueError(f"Each of {launched} processes takes its own device. Use --device {wanted.type}.")
    handlers = [DistributedDataParallelKwargs(broadcast_buffers=False), InitProcessGroupKwargs(timeout=_LONGEST_WAIT)]
    accelerator = Accelerator(cpu=launched > 1 and wanted == torch.device("cpu"), kwargs_handlers=handlers)
    if wanted and launched == 1:
        accelerator.state.device = wanted
    if launched != accelerator.num_processes:
        raise ValueError(
            f"{launched} processes were launched, but they cannot work together here. "
            "For several processes on a CPU, pass --device cpu."
        )
    torch.set_num_threads(threads or allowed_threads())
    return accelerator


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device has instructions for it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def precision(device: torch.device, mixed: bool) -> AbstractContextManager[object]:
    """A context that uses bfloat16 if that is wanted and pays."""
    return torch.autocast(device.type, torch.bfloat16) if mixed and has_bfloat16(device) else nullcontext()

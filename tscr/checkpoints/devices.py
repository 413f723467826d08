"""Reads the name of a device, as `--device` gives it."""

import torch


def checked_device(name: str | None) -> torch.device | None:
    """The device, if this machine has it."""
    if name is None:
        return None
    kind = torch.accelerator.current_accelerator(check_available=True)
    others = [kind.type, *(f"{kind.type}:{n}" for n in range(torch.accelerator.device_count()))] if kind else []
    if (name := str(name).strip().lower()) not in ("cpu", *others):
        raise ValueError(f"There is no device {name!r} here. Use {' or '.join(['cpu', *others])}.")
    return torch.device(name)

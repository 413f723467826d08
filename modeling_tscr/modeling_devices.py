"""The models work out every shape and index on the host, so that a training step never waits for a GPU.

They use `index_add_` and never `index_add`, which on MPS leaves its result unwritten when the index is empty.
"""

import numpy as np
import torch
from torch import Tensor

Array = Tensor | np.ndarray


def on_host(array: Array) -> np.ndarray:
    return array.cpu().numpy() if isinstance(array, Tensor) else array


def moved(array: Array, device: torch.device) -> Tensor:
    tensor = array if isinstance(array, Tensor) else torch.from_numpy(array)
    if device.type == "cuda" and tensor.is_cpu:
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor if tensor.device == device else tensor.to(device)

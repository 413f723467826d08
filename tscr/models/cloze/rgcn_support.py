"""Says, before any work, whether torch-geometric's R-GCN runs with this Python and this torch."""

import platform
import sys
import warnings
from importlib.metadata import version


def check_rgcn() -> None:
    """The versions that are known to work are spared the trial, since importing torch-geometric takes seconds."""
    # torch-geometric makes this call as it is imported, for classes that the R-GCN does not use.
    warnings.filterwarnings("ignore", "`torch.jit.script` is not supported", FutureWarning)
    torch_version = version("torch")
    if sys.version_info < (3, 15) and tuple(map(int, torch_version.split(".")[:2])) < (2, 16):
        return
    try:
        from torch_geometric.nn import RGCNConv

        RGCNConv(1, 1, 1)
    except AttributeError, ImportError, TypeError:
        raise ValueError(
            f"The R-GCN needs torch-geometric, which does not run here (Python {platform.python_version()}, torch "
            f"{torch_version}). Install the `train` extra on Python 3.14, as `make install` does, or train the default "
            "recipe, which has no R-GCN."
        ) from None

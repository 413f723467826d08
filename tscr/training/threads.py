"""How many threads a process may use, and how they wait. Nothing here imports torch, which reads its settings once."""

import os

# How long an idle OpenMP thread spins before it sleeps. With the usual 300,000, beside one busy process, the threads
# spend their turns waiting for each other. With none, waking them slows the many small operations.
_SPINS = "2000"


def prepare_threads() -> None:
    """Call this before torch and NumPy are imported. The user's own settings stay."""
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", _SPINS)
    # NumPy has only small products to do here, and a second pool would compete with torch's.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def allowed_threads() -> int:
    """This process's share of the physical cores within any container's limit, or fewer if the user has asked."""
    import joblib

    share = max(1, joblib.cpu_count(only_physical_cores=True) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
    wish = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if not wish.isdecimal() or not int(wish) or (int(wish) == 1 and _set_by_launcher()):
        return share
    return min(share, int(wish))


def _set_by_launcher() -> bool:
    """`accelerate launch` and `torchrun` set OMP_NUM_THREADS to 1 where they were given no number themselves."""
    if not {"ACCELERATE_MIXED_PRECISION", "TORCHELASTIC_RUN_ID"} & os.environ.keys():
        return False
    import psutil

    try:
        launcher = psutil.Process(os.getppid())
        options = " ".join(launcher.cmdline()).replace("-", "_")
        return "OMP_NUM_THREADS" not in launcher.environ() and "num_cpu_threads_per_process" not in options
    except psutil.Error:
        return False

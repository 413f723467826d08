"""Times a short run with two threads, alone and beside one busy process. Run it on a quiet machine with two cores.

python benchmarks/busy.py
"""

import os
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

from tscr.checkpoints.markdown import table

_WAITING = {"The package's setting": {}, "OpenMP's usual setting": {"GOMP_SPINCOUNT": "300000"}}
_TRAIN = [sys.executable, "-m", "tscr", "train", "--threads", "2", "--max_epochs", "3", "--no-refit", "--overwrite"]


def seconds(folder: str, environment: dict[str, str]) -> str:
    command, start = [*_TRAIN, "--output_dir", f"{folder}/run", "--cache_dir", folder], time.perf_counter()
    subprocess.run(command, env=os.environ | environment, capture_output=True, check=True)
    return f"{time.perf_counter() - start:.1f} s"


def main() -> None:
    with TemporaryDirectory() as folder:
        seconds(folder, {})  # fills the cache
        alone = [seconds(folder, each) for each in _WAITING.values()]
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
            try:
                beside = [seconds(folder, each) for each in _WAITING.values()]
            finally:
                busy.kill()
    print(table(["", "Alone", "Beside a busy process"], zip(_WAITING, alone, beside, strict=True)))


if __name__ == "__main__":
    main()

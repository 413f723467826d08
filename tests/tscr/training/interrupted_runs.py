"""Run by test_resume.py: ends a training run at many moments and in several ways, resumes it, and prints what is left.

Each run is a fork of this process, so that the libraries are imported once.
"""

import errno
import hashlib
import json
import os
import resource
import shutil
import signal
import sys
from pathlib import Path

import tscr.checkpoints.hub
import tscr.training.run  # noqa: F401
from tscr.checkpoints.folder import load_pipeline
from tscr.cli import main
from tscr.training.trainer import Trainer

WRITES = {"open", "os.mkdir", "os.rename", "os.symlink", "os.link", "os.remove", "os.rmdir"}
WAYS = ("kill", "interrupt", "full disk")


def in_fork(work):
    if not (child := os.fork()):
        status = 99
        try:
            sys.stdout = sys.stderr
            status = work()
        finally:
            os._exit(status)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def train(folder, *options, moment=None, way=None):
    """A moment is a training step, or anything done to a file in `folder`."""
    passed = 0

    def tick(needs_space):
        nonlocal passed
        passed += 1
        if way == "kill" and passed == moment:
            os.kill(os.getpid(), signal.SIGKILL)
        if way == "interrupt" and passed == moment:
            signal.raise_signal(signal.SIGINT)
        if way == "full disk" and passed >= moment and needs_space:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def audit(event, arguments):
        if event in WRITES and any(str(folder) in str(each) for each in arguments[:2]):
            writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
            tick(writes or event in ("os.symlink", "os.link"))

    def work():
        step = Trainer._step
        Trainer._step = lambda *arguments: tick(False) or step(*arguments)
        sys.addaudithook(audit)
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts a background job with it ignored
        if way == "short writes":
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (moment, moment))
        status = main(["train", "--threads", "1", "--output_dir", str(folder), *sys.argv[2:], *options])
        if way is None:
            Path("moments").write_text(str(passed))
        return status

    return in_fork(work)


def contents(folder):
    names = ("config.json", "model.safetensors", "lexicon.json", "catalogue.json")
    return hashlib.sha256(b"".join((folder / name).read_bytes() for name in names)).hexdigest()


def attempt(number, moment, way):
    """Every other attempt overwrites an older checkpoint."""
    folder = Path(f"broken-{number}").absolute()
    if number % 2:
        shutil.copytree("older", folder)
    status = train(folder, "--overwrite", moment=moment, way=way)
    left = contents(folder) if (folder / "config.json").exists() else None
    loads = left is None or in_fork(lambda: int(len(load_pipeline(str(folder))("Alien")) != 10)) == 0
    resumed = train(folder, "--resume", *["--overwrite"] * (number % 2))
    return {
        "moment": f"{way} at {moment}",
        "status": status,
        "had_older": bool(number % 2),
        "left": left,
        "loads": loads,
        "resumed": resumed,
        "end": contents(folder),
        "run": json.loads((folder / "run.json").read_text()),
        "files": sorted(file.name for file in folder.iterdir() if not file.is_symlink()),
    }


if __name__ == "__main__":
    older, whole = Path("older").absolute(), Path("whole").absolute()
    assert train(older, "--seed", "1", "--hidden_size", "8") == train(whole) == 0
    total, count = int(Path("moments").read_text()), int(sys.argv[1])
    # Most moments are in the final save, so the early ones are taken more thickly.
    moments = [(1 + int((total - 2) * (n / (count - 1)) ** 2), WAYS[n % len(WAYS)]) for n in range(count)]
    moments.append(((whole / "model.safetensors").stat().st_size // 2, "short writes"))
    found = {
        "older": contents(older),
        "whole": contents(whole),
        "run": json.loads((whole / "run.json").read_text()),
        "files": sorted(file.name for file in whole.iterdir()),
        "attempts": [attempt(number, *each) for number, each in enumerate(moments)],
    }
    print(json.dumps(found))

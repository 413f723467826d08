import errno
import itertools
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

from modeling_tscr.checkpoint_swapping import swapped_into
from tscr.checkpoints.folder import load_pipeline

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="these need forks, links and modes"),
    pytest.mark.filterwarnings("ignore:This process .* is multi-threaded"),
]


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file() and file.name[0] != "."}


def was_killed(work, step):
    """Does `work` in a fork, which is killed at its `step`th call to the system."""
    if not (child := os.fork()):
        events = itertools.count()
        sys.addaudithook(lambda *_: next(events) == step and os._exit(9))
        try:
            work()
        finally:
            os._exit(1 if sys.exception() else 0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, 9)
    return bool(status)


@pytest.mark.parametrize("old", [{}, {"a": b"old", "b": b"old", "mine": b"kept"}])
@pytest.mark.slow
def test_a_swap_killed_at_each_step_holds_all_the_old_files_or_all_the_new(tmp_path, old):
    def swap(names="abc"):
        with swapped_into(folder) as scratch:
            for name in names:
                (scratch / name).write_text("new")

    new = old | dict.fromkeys("abc", b"new")
    for step in itertools.count():
        folder = tmp_path / str(step)
        folder.mkdir()
        for name, text in old.items():
            (folder / name).write_bytes(text)
        killed = was_killed(swap, step)
        left = contents(folder)
        assert left in (old, new)
        swap(names="")
        assert {file.name: file.is_symlink() or file.read_bytes() for file in folder.iterdir()} == left
        if not killed:
            break
    assert left == new and step > 20


def test_without_links_the_files_are_still_swapped(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "symlink_to", lambda *_: (_ for _ in ()).throw(OSError("not supported")))
    (tmp_path / "a").write_text("old")
    with swapped_into(tmp_path) as scratch:
        (scratch / "a").write_text("new")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"a": "new"}


@pytest.fixture(scope="module")
def grown(plus_checkpoint):
    recommend = load_pipeline(str(plus_checkpoint))
    recommend.add_items([{"id": "new", "title": "Quokka Quest"}])
    return recommend


@pytest.mark.parametrize("part", ["pipeline", "model", "tokenizer"])
def test_a_save_that_fills_the_disk_leaves_the_older_checkpoint_as_it_was(plus_checkpoint, grown, tmp_path, part):
    import resource

    folder = shutil.copytree(plus_checkpoint, tmp_path / "run")
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, limits[1]))
    try:
        with pytest.raises(OSError, match=os.strerror(errno.EFBIG)):
            getattr(grown, part, grown).save_pretrained(folder)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert contents(folder) == contents(plus_checkpoint)
    assert {file.name for file in folder.iterdir()} == contents(folder).keys()


def test_a_pipelines_save_killed_at_any_step_leaves_the_old_checkpoint_or_the_new(plus_checkpoint, grown, tmp_path):
    old, whole = contents(plus_checkpoint), shutil.copytree(plus_checkpoint, tmp_path / "whole")
    grown.save_pretrained(whole)
    for step in (int(1.3**power) for power in itertools.count(8)):
        folder = shutil.copytree(plus_checkpoint, tmp_path / str(step))
        killed = was_killed(lambda folder=folder: grown.save_pretrained(folder), step)
        assert contents(folder) in (old, contents(whole))
        if not killed:
            break
    assert step > 100 and contents(folder) != old


@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o077, 0o600)])
def test_a_checkpoints_files_have_one_mode_which_follows_the_umask(grown, tmp_path, umask, mode):
    before = os.umask(umask)
    try:
        grown.save_pretrained(tmp_path / "run")
    finally:
        os.umask(before)
    assert {file.stat().st_mode & 0o777 for file in (tmp_path / "run").iterdir()} == {mode}

import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tscr.training import cache, storage
from tscr.training.cache import Cache


@given(place=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 7), cut=st.booleans())
def test_a_flipped_bit_or_a_cut_never_gives_other_arrays(tmp_path_factory, place, bit, cut):
    file, arrays = tmp_path_factory.getbasetemp() / "entry", {"a": np.arange(9.0), "b": np.ones((2, 0), np.int32)}
    storage.store(file, arrays)
    content = bytearray(file.read_bytes())
    content[int(place * len(content))] ^= 1 << bit
    file.write_bytes(content[: int(place * len(content))] if cut else content)
    if (loaded := storage.load(file)) is not None:
        np.testing.assert_equal(loaded, arrays)


@pytest.mark.parametrize("recipe", [["tscrkg", "--rgcn_steps", 5], ["tscrkg-plus"], ["tscrkg-plus-text"]])
@pytest.mark.slow
def test_a_warm_or_damaged_cache_gives_the_same_checkpoint(train, encoder_dir, tmp_path, caplog, recipe):
    def run():
        caplog.clear()
        encoder = ["--sentence_encoder", encoder_dir] * recipe[0].endswith("text")
        folder = train("--cache_dir", tmp_path, "--no-refit", "--recipe", *recipe, *encoder)
        files = {file.name: file.read_bytes() for file in folder.iterdir() if file.name != "README.md"}
        return files, caplog.text.count("Preparing the")

    cold, prepared = run()
    assert run() == (cold, 0)
    for number, file in enumerate(sorted(tmp_path.rglob("*.safetensors"))):
        content = file.read_bytes()
        file.write_bytes(content[: len(content) // 2] if number % 2 else content[:-20] + b"?" * 20)
    assert run() == (cold, prepared) and prepared >= 3


def test_changed_data_is_never_answered_from_the_cache(train, sample_dir, tmp_path):
    folder = shutil.copytree(sample_dir, tmp_path / "data")
    options = ["--data_dir", folder, "--recipe", "tscr", "--no-refit"]
    train(*options, "--cache_dir", tmp_path / "used")
    (folder / "items.csv").write_text((folder / "items.csv").read_text().replace("horror", "terror"))
    used, fresh = (train(*options, "--cache_dir", tmp_path / name) for name in ("used", "fresh"))
    assert (used / "model.safetensors").read_bytes() == (fresh / "model.safetensors").read_bytes()


def test_runs_that_share_a_cache_make_an_entry_once(tmp_path):
    made, together = [], threading.Barrier(4)

    def ask(_):
        together.wait()
        return Cache(tmp_path, "key").value("entry", lambda: made.append(1) or list(range(200_000)))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(4))) == [list(range(200_000))] * 4
    assert made == [1]


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    assert Cache(tmp_path / "file" / "cache", "key").value("entry", lambda: 7) == 7


def test_the_entries_unused_for_longest_make_room(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_MOST_BYTES", 25_000)
    for name in "abac":
        Cache(tmp_path, "key").arrays(name, lambda: {"x": np.zeros(10_000, np.uint8)})
        for file in tmp_path.iterdir():
            os.utime(file, (0, file.stat().st_mtime - 60))
    assert sorted(file.name[0] for file in tmp_path.glob("*.safetensors")) == ["a", "c"]

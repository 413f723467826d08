import joblib
import pytest

from tscr.training.threads import allowed_threads

THREADS = """
import sys
from tscr import cli
from tscr.training import run

def report(*arguments):
    import torch
    print(torch.get_num_threads())
    sys.exit()

run.run_training = report
cli.main(["train", *sys.argv[1:]])
"""


@pytest.mark.parametrize(
    ("environment", "threads"),
    [
        ({}, 8),
        ({"OMP_NUM_THREADS": "1"}, 1),
        ({"OMP_NUM_THREADS": "3,1"}, 3),
        ({"OMP_NUM_THREADS": "64"}, 8),
        ({"OMP_NUM_THREADS": "many"}, 8),
        ({"LOCAL_WORLD_SIZE": "4"}, 2),
    ],
)
def test_a_process_takes_its_share_of_the_cores_or_what_the_user_asks(monkeypatch, environment, threads):
    monkeypatch.setattr(joblib, "cpu_count", lambda only_physical_cores: 8)
    monkeypatch.setattr("os.environ", environment)
    assert allowed_threads() == threads


@pytest.mark.parametrize("launcher", [[], ["-m", "accelerate.commands.launch", "--cpu"]])
def test_training_honours_the_users_setting_and_not_the_launchers_default(python, tmp_path, monkeypatch, launcher):
    (tmp_path / "threads.py").write_text(THREADS)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert python(*launcher, "threads.py", OMP_NUM_THREADS="1").split() == ["1"]
    if launcher:
        assert python(*launcher, "threads.py").split() == [str(joblib.cpu_count(only_physical_cores=True))]

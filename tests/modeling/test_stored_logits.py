"""Tiny checkpoints of each format version must keep giving what is stored beside them.

Those named `sample-` were trained on 300 dialogues of the sample, by the code of their version. `orders` was
trained on the made-up log of the tests of orders. The others have random weights, large enough that every part of the
model moves the logits.
"""

import json
from pathlib import Path

import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from modeling_tscr.configuration_tscr import FORMAT_VERSION
from tscr.checkpoints.folder import load_pipeline

CHECKPOINTS = Path(__file__).parents[1] / "checkpoints"
FOLDERS = sorted(CHECKPOINTS.glob("*/*"))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_a_stored_checkpoint_gives_its_stored_logits(folder):
    expected = json.loads((folder / "expected.json").read_text())
    model, report = AutoModel.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values())
    logits = model(**AutoTokenizer.from_pretrained(folder)(expected["chats"], return_tensors="pt")).logits
    torch.testing.assert_close(logits, torch.tensor(expected["logits"]), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("recipe", ["tscrkg", "tscrkg-plus"])
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_each_format_has_a_trained_checkpoint_that_gives_its_stored_ranking(version, recipe):
    folder = CHECKPOINTS / f"format-{version}" / f"sample-{recipe}"
    expected = json.loads((folder / "expected.json").read_text())
    assert json.loads((folder / "config.json").read_text())["format_version"] == version
    ranked = load_pipeline(str(folder))(expected["chats"], exclude_mentioned=False, constraints=False)
    assert [[item["id"] for item in items] for items in ranked] == expected["rankings"]

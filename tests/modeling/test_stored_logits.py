"""Tiny checkpoints of each format version, with random weights, must keep giving the logits stored beside them."""

import json
from pathlib import Path

import pytest
import torch
from transformers import AutoModel, AutoTokenizer

FOLDERS = sorted(Path(__file__).parents[1].glob("checkpoints/*/*"))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_a_stored_checkpoint_gives_its_stored_logits(folder):
    expected = json.loads((folder / "expected.json").read_text())
    model, report = AutoModel.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values())
    logits = model(**AutoTokenizer.from_pretrained(folder)(expected["chats"], return_tensors="pt")).logits
    torch.testing.assert_close(logits, torch.tensor(expected["logits"]), atol=1e-4, rtol=1e-4)

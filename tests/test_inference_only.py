"""What must work without the `train` extra. `make test-latest` runs this on the latest Python, with no fixtures."""

import asyncio
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from transformers import pipeline

import modeling_tscr
from modeling_tscr.checkpoint_journal import open_journal
from tscr.cli import main
from tscr.models.cloze.rgcn_support import check_rgcn
from tscr.serving.mcp_server import create_server
from tscr.serving.server import create_app
from tscr.serving.writes import Writes

CHECKPOINT = Path(__file__).parent / "checkpoints" / "format-4" / "sample-tscrkg-plus"
TEXT = "I loved Blades of Glory"
WITHOUT_PACKAGE = f"""
import json, sys
sys.modules.update(dict.fromkeys(["modeling_tscr", "datasets_scripts", "tscr"]))
from transformers import pipeline
print(json.dumps(pipeline("conversational-recommendation", model=sys.argv[1], trust_remote_code=True)({TEXT!r})))
"""


@pytest.mark.slow
def test_a_checkpoint_answers_and_what_it_saves_answers_alike_with_its_own_code(tmp_path, monkeypatch, capsys):
    recommend = pipeline(modeling_tscr.TASK, model=str(CHECKPOINT))
    assert main(["recommend", str(CHECKPOINT), TEXT]) == 0
    assert recommend(TEXT)[0]["title"] in capsys.readouterr().out

    recommend.add_items([{"id": "new", "title": "Quokka Quest", "starring": "Will Ferrell"}])
    recommend.save_pretrained(tmp_path / "saved")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    printed = subprocess.check_output([sys.executable, "-c", WITHOUT_PACKAGE, "saved"], cwd=tmp_path)
    assert json.loads(printed) == recommend(TEXT)


def test_the_api_takes_a_change_that_the_mcp_server_then_has(tmp_path):
    folder = shutil.copytree(CHECKPOINT, tmp_path / "run")
    with open_journal(folder) as journal:
        app = create_app(pipeline(modeling_tscr.TASK, model=str(folder)), writes=Writes("made-up", journal))
        with TestClient(app, headers={"Authorization": "Bearer made-up"}) as client:
            assert client.post("/chat", json={"messages": TEXT, "top_k": 2.0}).json()["status"] == "ok"
            assert client.get("/openapi.json").json()["paths"]["/chat"].keys() == {"get", "post"}
            client.patch("/items", json=[{"id": "new", "title": "Quokka Quest"}]).raise_for_status()
    server = create_server(pipeline(modeling_tscr.TASK, model=str(folder)))
    assert asyncio.run(server.call_tool("get_item", {"id": "new"})).structured_content["title"] == "Quokka Quest"


@pytest.mark.skipif(sys.version_info < (3, 15), reason="torch-geometric runs on this Python")
def test_where_torch_geometric_does_not_run_its_recipe_stops_at_once_with_the_remedy(tmp_path, capsys):
    assert main(["train", "--recipe", "tscrkg", "--output_dir", str(tmp_path / "run")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "Python 3.14" in line and not (tmp_path / "run").exists()


def test_with_a_newer_torch_the_rgcn_is_tried_before_any_work(monkeypatch):
    monkeypatch.setattr("tscr.models.cloze.rgcn_support.version", lambda _: "2.16.0")
    monkeypatch.setitem(sys.modules, "torch_geometric.nn", None)
    with pytest.raises(ValueError, match=r"torch 2\.16\.0.*Python 3\.14"):
        check_rgcn()

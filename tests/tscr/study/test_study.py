import json
import shlex
import shutil

import numpy as np
import pytest
import torch

from datasets_scripts import load_corpus
from datasets_scripts.sample import write_sample
from tscr.checkpoints.folder import load_pipeline
from tscr.cli import main
from tscr.evaluation import PROTOCOLS
from tscr.study.kbrd import KBRDTask
from tscr.study.plan import KBRD, System, plan, widths
from tscr.training.context import prepare
from tscr.training.hardware import start_accelerator
from tscr.training.progress import Progress
from tscr.training.stages import merit, train_task

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The quick study of the built-in sample, as a command and its folder."""
    folder = tmp_path_factory.mktemp("study")
    command = ["reproduce", "--quick", "--output_dir", str(folder)]
    assert main([*command, "--workers", "2"]) == 0
    return command, folder


def results(folder):
    return json.loads((folder / "results.json").read_text())


def test_the_report_has_every_table_and_figure(study):
    report, found = (study[1] / "report.md").read_text(), results(study[1])
    for part in ("Tables 3 and 4", "Tables 5 and 6", "Tables 7 to 10", "Figures 3 and 4", "Figure 5", "Table 11"):
        assert f"({part})" in report
    assert "quick run" in report and "synthetic" in report and "Published" not in report
    for figure in ("positions.png", "sensitivity.png"):
        assert f"({figure})" in report and (study[1] / figure).read_bytes().startswith(b"\x89PNG")
    assert tuple(found["headline"]) == PROTOCOLS and len(found["examples"]) == 2
    rows = found["headline"]["standard"]["rows"]
    assert {"popularity", "copy-last", "co-mention", "Evidence with no network", "KBRD-style", "tscrkg-plus"} < set(
        rows
    )
    for name, row in rows.items():
        assert f"| {name} | {row['recall@1']:.3f} / {row['recall@10']:.3f}".replace("0.", ".") in report
        by_position = found["positions"][name].values()
        assert sum(x["targets"] * x["recall@10"] for x in by_position) == pytest.approx(
            row["targets"] * row["recall@10"]
        )


def test_a_row_is_what_its_command_trains_and_evaluate_scores(study, tmp_path, capsys):
    row = results(study[1])["ablations"]["context of tscr"]["without items"]
    options = ["--recipe", *shlex.split(row["options"]), "--max_epochs", "1", "--threads", "1"]
    assert main(["train", "--output_dir", str(tmp_path), *options]) == 0
    capsys.readouterr()
    assert main(["evaluate", str(tmp_path), "--json"]) == 0
    scored = json.loads(capsys.readouterr().out)
    assert (scored["mrr"], scored["intervals"]) == (row["standard"]["mrr"], row["standard"]["intervals"])


def test_a_restart_does_only_the_missing_runs(study, capsys, caplog):
    command, folder = study
    before = results(folder)
    (folder / "ranks" / "tscr_no-refit_seed-0.json").unlink()
    shutil.rmtree(folder / "runs" / "tscr_no-refit_seed-0")
    assert main(command) == 0
    assert capsys.readouterr().out == f"Report: {folder / 'report.md'}\n"
    assert caplog.text.index("20 are finished") < caplog.text.index("Estimated time") < caplog.text.index("1 of 1: ")
    assert results(folder) | {"runs": None} == before | {"runs": None}


def test_validation_chooses_among_the_runs_of_a_width(study, tmp_path, monkeypatch):
    assert [system.recipe(quick=False).learning_rate for system in widths(quick=False)["256"]] == [5e-4, 1e-3, 2e-3]
    rivals = [system for systems in widths(quick=True).values() for system in systems]
    monkeypatch.setattr("tscr.study.analysis.widths", lambda quick: {"64": rivals})
    folder = shutil.copytree(study[1], tmp_path / "study", ignore=shutil.ignore_patterns("runs"))
    assert main(["reproduce", "--quick", "--output_dir", str(folder)]) == 0
    found = results(folder)
    merits = list(map(merit, found["rates"]["64"].values()))
    assert len(set(merits)) == 4 and merit(found["ablations"]["width"]["64"]["validation"]) == max(merits)


def test_another_study_or_a_foreign_folder_is_refused(study, sample_dir, tmp_path, capsys):
    (tmp_path / "report.md").write_text("mine")
    for options, message in [
        (["reproduce", "--output_dir", study[1]], "quick was True and is now False"),
        ([*study[0], "--data_dir", sample_dir], "the train split has changed"),
        (["reproduce", "--output_dir", tmp_path], "holds no study"),
    ]:
        assert main(list(map(str, options))) == 1
        assert message in capsys.readouterr().err


def test_an_estimate_writes_nothing(sample_dir, tmp_path, caplog):
    assert (
        main(["reproduce", "--data_dir", str(sample_dir), "--output_dir", str(tmp_path / "study"), "--estimate"]) == 0
    )
    assert "39 runs" in caplog.text and not (tmp_path / "study").exists()


def test_a_tiny_corpus_with_no_graph_and_no_test_split_is_studied_and_its_text_stays_text(tmp_path):
    (tmp_path / "items.csv").write_text("id,title\na,Anvil\nb,<b>Bucket</b> | [x](y)\n")
    said = [("user", "Hello {} ![x](y) <script>\n# @a"), ("assistant", "Try @b")]
    lines = [{"messages": [{"role": role, "content": text.format(n)} for role, text in said]} for n in range(12)]
    (tmp_path / "train.jsonl").write_text("\n".join(map(json.dumps, lines)))
    options = ["--data_dir", str(tmp_path), "--output_dir", str(tmp_path / "study"), "--workers", "1"]
    assert main(["reproduce", "--quick", *options]) == 0
    report = (tmp_path / "study" / "report.md").read_text()
    assert "no test split" in report and r"\<script\> \# Anvil" in report
    assert "<b>" not in report and "](y)" not in report.replace(r"\]", "")


def test_headline_rows_have_three_seeds_and_the_text_recipe_is_opt_in():
    runs = plan(quick=False, text=False)
    assert all((run.recipe.refit and run.seed in (0, 1, 2)) or run.seed == 0 for run in runs)
    assert [run.seed for run in runs if run.system == System("tscrkg")] == [0, 1, 2]
    assert {run.system.base for run in plan(False, text=True)} - {run.system.base for run in runs} == {
        "tscrkg-plus-text"
    }


@pytest.mark.parametrize(
    ("hidden", "same", "other"), [("items", "@1 comedy", "horror"), ("entities", "@1 comedy", "@2")]
)
def test_an_ablated_checkpoint_ignores_that_kind_of_mention(train, hidden, same, other):
    recommend = load_pipeline(str(train("--recipe", "tscr", "--no-refit", f"--no-read_{hidden}")))
    kept = "comedy" if hidden == "items" else "@1"
    first, second, third = (
        recommend.model(**recommend.tokenizer(x, return_tensors="pt")).logits for x in (same, kept, other)
    )
    assert torch.equal(first, second) and not torch.equal(first, third)


def test_with_no_network_only_the_weights_of_the_evidence_are_fitted(train):
    (network,) = load_pipeline(str(train("--no-network", "--no-blend"))).model.networks
    fitted = {name for name, weight in network.named_parameters() if weight.any()}
    assert fitted == {"trust", "direct_prior.weight", "encoder.pair_output.bias"}


def test_kbrd_learns_from_the_entities_before_a_target(tmp_path):
    setting = prepare(load_corpus(data_dir=write_sample(tmp_path, dialogues=1000)), start_accelerator(1), 0, None)
    trained = train_task(KBRDTask(setting, System(KBRD).recipe(quick=False)), setting, Progress())
    assert np.mean(trained.validation.ranks <= 10) > 0.25

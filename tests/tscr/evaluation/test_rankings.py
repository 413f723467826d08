import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tscr.checkpoints.folder import load_pipeline
from tscr.cli import main
from tscr.evaluation import PROTOCOLS
from tscr.evaluation.metrics import CUTOFFS, rank_of
from tscr.evaluation.protocols import Case, Place
from tscr.evaluation.ranks import rank_cases


@pytest.fixture
def evaluate(sample_dir, capsys):
    def call(*options):
        status = main(["evaluate", "--data_dir", str(sample_dir), *map(str, options)])
        printed = capsys.readouterr()
        return printed.out if status == 0 else printed.err

    return call


def written(path, lines):
    path.write_text("\n".join(map(json.dumps, lines)))
    return path


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_checkpoints_own_lists_score_as_the_checkpoint_does(evaluate, checkpoint, tmp_path, protocol):
    recommend = load_pipeline(str(checkpoint))
    cases = list(map(json.loads, evaluate("--cases", "--protocol", protocol).splitlines()))
    assert set(cases[0]) - {"offset"} == {"dialogue_id", "message", "messages"}
    lists = recommend(
        [case["messages"] for case in cases], top_k=300, exclude_mentioned=False, constraints=False, batch_size=256
    )
    lines = [case | {"ranking": [item["id"] for item in items]} for case, items in zip(cases, lists, strict=True)]
    options = ["--rankings", written(tmp_path / "lists.jsonl", reversed(lines)), "--protocol", protocol, "--json"]
    alone, beside = json.loads(evaluate(*options)), json.loads(evaluate(checkpoint, *options))
    for metric in ("targets", "recall@10", "recall@50", "mrr", "coverage@10"):
        assert alone[metric] == pytest.approx(beside[metric]) == beside["baselines"]["rankings"][metric]
    assert beside["baselines"]["rankings"]["p"]["recall@10"] == 1


def test_lists_as_people_save_them_give_the_same_result(evaluate, tmp_path):
    cases = list(map(json.loads, evaluate("--cases").splitlines()))
    clean = [case | {"ranking": [str(n) for n in range(1, 41)]} for case in cases]
    loose = [
        {
            "Dialogue ID": x["dialogue_id"],
            "Message": str(x["message"]),
            "offset": None,
            "RANKING": [1, 1.0, *range(2, 41)],
        }
        for x in cases
    ]
    (tmp_path / "array.json").write_text("\ufeff" + json.dumps(loose, indent=2))
    result = json.loads(evaluate("--rankings", written(tmp_path / "clean.jsonl", clean), "--json"))
    assert json.loads(evaluate("--rankings", tmp_path / "array.json", "--json")) == result
    assert result["coverage@50"] == pytest.approx(40 / 300) and 0 < result["recall@50"] < 0.5
    assert "coverage@10" in evaluate("--rankings", tmp_path / "array.json")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda lines: lines[1:], "1 cases have no ranking"),
        (lambda lines: [*lines, lines[0]], "same case"),
        (lambda lines: [lines[0] | {"ranking": ["nope"]}], "line 1: Unknown item id 'nope'"),
        (lambda lines: [lines[0] | {"ranking": "1 2"}], "not a list"),
        (lambda lines: [lines[0] | {"dialogue_id": "x"}], "no dialogue 'x'"),
        (lambda lines: [lines[0] | {"message": -1}], "whole numbers"),
        (lambda lines: [7], "there is no dialogue_id"),
    ],
)
def test_a_bad_file_of_lists_is_refused_with_its_cause(evaluate, tmp_path, spoil, message):
    lines = [json.loads(line) | {"ranking": ["1"]} for line in evaluate("--cases").splitlines()]
    assert message in evaluate("--rankings", written(tmp_path / "lists.jsonl", spoil(lines)))


def test_evaluate_needs_something_to_score(evaluate):
    assert "Pass a CHECKPOINT" in evaluate()


@given(seed=st.integers(0, 10**6), items=st.integers(3, 130), levels=st.sampled_from([2, 30, 10**6]))
def test_coverage_counts_the_items_that_would_be_hits_as_targets(seed, items, levels):
    rng = np.random.default_rng(seed)
    scores = rng.integers(levels, size=(3, items))
    cases = [Case(Place(n, 1), (), (0,), (), (), tuple(rng.integers(1, items, n).tolist())) for n in range(3)]
    best = [
        min(
            np.inf if item in case.excluded else rank_of(row, [item], case.excluded)[0]
            for case, row in zip(cases, scores, strict=True)
        )
        for item in range(items)
    ]
    assert rank_cases(cases, scores).coverage == {f"coverage@{k}": np.mean(np.array(best) <= k) for k in CUTOFFS}

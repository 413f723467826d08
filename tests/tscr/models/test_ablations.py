"""Each switch of TSCRKG+ has a sign that shows in the default model, and that is gone once the switch is off."""

from dataclasses import fields

import pytest
import torch

from modeling_tscr.catalogue_features import Evidence
from modeling_tscr.modeling_batch import ChatBatch
from modeling_tscr.modeling_reranker import Reranker
from tscr.checkpoints.folder import load_pipeline
from tscr.models.plus import PlusRecipe
from tscr.models.recipe import Recipe


def run(recommend, text):
    return recommend.model(**recommend.tokenizer(text, return_tensors="pt"), output_hidden_states=True)


def scores(recommend, text):
    model, items = recommend.model, recommend.model.encode_items()
    batch = ChatBatch(recommend.tokenizer(text, return_tensors="pt"), 300, model.device)
    return model.score(batch, model.encode_chat(batch, items, None), items)[0]


def finds(kind, text):
    return lambda recommend: (scores(recommend, text).found.kinds == kind).any()


def has_features(recommend):
    return not torch.equal(
        recommend.model.encode_items()[0].vectors, recommend.model.networks[0].items.id_embeddings.weight
    )


SIGNS = {
    "network": lambda x: run(x, "I loved Alien").hidden_states[-1].any(),
    "words": lambda x: not torch.equal(run(x, "sounds good").hidden_states[0], run(x, "what else").hidden_states[0]),
    "dislikes": lambda x: run(x, "no horror").logits[0, 37] < run(x, "Hello").logits[0, 37],
    "item_features": has_features,
    "calibrate": lambda x: x.model.networks[0].trust.any(),
    "blend": lambda x: not torch.equal(run(x, "Alien").logits, scores(x, "Alien").of_all()),
    "repeat_gate": lambda x: scores(x, "I loved Alien").return_cells.tolist() == [0],
    "co_mention": finds(Evidence.LIFT, "a comedy"),
    "graph_links": finds(Evidence.GRAPH, "I loved Alien"),
    "word_match": finds(Evidence.WORD, "something black"),
    "matcher": lambda x: "request_ids" in x.tokenizer("a quiet evening"),
    "recent_popularity": lambda x: x.model.evidence.popularity[0, :, 2:5].any(),
}


@pytest.fixture(scope="module")
def untrained(train):
    """No step changes a weight, and the reranker is kept whether or not it helps."""

    def load(*options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("tscr.models.plus.task.fit_reranker", lambda features, *_: (Reranker(), features[..., 0]))
            return load_pipeline(str(train("--learning_rate", 0, "--no-refit", "--max_epochs", 1, *options)), "cpu")

    return load


@pytest.fixture(scope="module")
def whole(untrained):
    return untrained()


@pytest.mark.parametrize("part", [f.name for f in fields(PlusRecipe)[len(fields(Recipe)) :] if f.type is bool])
def test_switching_a_part_off_takes_its_sign_away(whole, untrained, part):
    assert SIGNS[part](whole)
    without = untrained(f"--no-{part}")
    assert not SIGNS[part](without)
    assert run(without, "no Alien").logits.exp().sum().item() == pytest.approx(1, abs=1e-4)

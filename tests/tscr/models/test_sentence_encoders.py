import json
import shutil

import numpy as np
import pytest
import torch
from torch.nn import functional as F
from transformers import AutoModel, AutoTokenizer

from datasets_scripts import corpus_of
from modeling_tscr.modeling_sentences import end_to_end
from tscr.checkpoints.folder import load_pipeline
from tscr.evaluation.protocols import build_cases
from tscr.evaluation.ranks import rank_cases
from tscr.evaluation.results import model_scorer
from tscr.models.plus import sentence_cache
from tscr.models.plus.sentence_encoders import ENGLISH, MULTILINGUAL, encoder_for, load_encoder


@pytest.fixture
def with_modules(encoder_dir, tmp_path):
    """The tiny encoder, with the files that Sentence Transformers saves beside one."""

    def write(pooling, **config):
        folder = shutil.copytree(encoder_dir, tmp_path / "encoder")
        modules = [{"path": "", "type": "models.Transformer"}, {"path": "1_Pooling", "type": "models.Pooling"}]
        (folder / "1_Pooling").mkdir()
        files = {"modules.json": modules, "1_Pooling/config.json": pooling, "config_sentence_transformers.json": config}
        for name, content in files.items():
            (folder / name).write_text(json.dumps(content))
        return str(folder)

    return write


@pytest.mark.parametrize(
    ("pooling", "pooled"),
    [
        ({}, lambda states: states.mean(dim=0)),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda states: states[0]),
        ({"pooling_mode_max_tokens": True}, lambda states: states.amax(dim=0)),
        ({"pooling_mode": "lasttoken"}, lambda states: states[-1]),
        ({"pooling_mode": ["weightedmean"]}, lambda states: torch.arange(1.0, len(states) + 1) @ states),
    ],
)
def test_an_encoder_pools_as_its_own_files_say(with_modules, pooling, pooled):
    folder, texts = with_modules(pooling), ["abc", "a", "a longer text", "abc"]
    model, spelt = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)(texts)["input_ids"]
    expected = torch.stack([pooled(model(torch.tensor([ids])).last_hidden_state[0]) for ids in spelt])
    torch.testing.assert_close(load_encoder(folder)[0].embed(*end_to_end(spelt)), F.normalize(expected))


@pytest.mark.parametrize("pooling", [{"pooling_mode": ["cls", "mean"]}, {"include_prompt": False}])
def test_a_pooling_that_is_not_supported_is_refused(with_modules, pooling):
    with pytest.raises(ValueError, match="pools in a way that is not supported"):
        load_encoder(with_modules(pooling))


def test_each_text_is_encoded_once_and_a_damaged_shard_again(text_checkpoint, encoder_dir, tmp_path, monkeypatch):
    encoder, tokenizer = load_encoder(str(encoder_dir))[0], load_pipeline(str(text_checkpoint)).tokenizer
    encoded, encode = [], encoder.embed
    monkeypatch.setattr(encoder, "embed", lambda *args: encoded.append(len(args[1])) or encode(*args))

    def vectors(*texts):
        return sentence_cache.sentence_vectors(texts, encoder, tokenizer, False, tmp_path)

    first = vectors("one", "two")
    assert torch.equal(vectors("two", "three", "one")[[2, 0]], first)
    assert encoded == [2, 1]
    for file in tmp_path.glob("*.safetensors"):
        file.write_bytes(b"half")
    assert torch.equal(vectors("one", "two"), first)
    assert encoded == [2, 1, 2]


def test_a_live_chat_gets_the_pooling_prompts_and_vectors_that_training_used(train, with_modules, corpus):
    encoder = with_modules({"pooling_mode": "max"}, prompts={"query": "query: ", "passage": "passage: "})
    folder = train("--sentence_encoder", encoder, "--no-refit", "--no-blend", "--no-mixed_precision")
    recommend = load_pipeline(str(folder))
    assert recommend.model.sentences.pooling == "max"
    assert recommend.tokenizer("hi")["sentence_ids"] == recommend.tokenizer.spell(["query: hi"])[0]
    assert recommend.tokenizer.item_passages()[0].startswith("passage: Alien (1979).")
    cases = build_cases(corpus.dialogues["validation"], recommend.tokenizer, "standard")
    (recorded,) = json.loads((folder / "run.json").read_text())["results"]
    assert np.mean(1 / rank_cases(cases, model_scorer(recommend)(cases)).ranks) == pytest.approx(
        recorded["mrr"], abs=1e-3
    )


@pytest.mark.parametrize(
    ("said", "title", "encoder"),
    [
        ("I want a good book", "Emma", ENGLISH),
        ("我想看一本好书", "Emma", MULTILINGUAL),
        ("Ich will also ein gutes Buch lesen", "Emma", MULTILINGUAL),
        (None, "WHITE HANGING HEART LANTERN", ENGLISH),
        (None, "Table basse en bois massif avec tiroirs", MULTILINGUAL),
        (None, "保暖羊毛外套", MULTILINGUAL),
    ],
)
def test_the_sentence_encoder_goes_by_the_language(tokenizer, hub_encoders, said, title, encoder):
    corpus = corpus_of(said and [[{"role": "user", "content": said}]] * 9, [("1", title)])
    assert encoder_for(corpus, tokenizer.lexicon) == encoder

import json
import os
import string
import subprocess
import sys
from pathlib import Path

import huggingface_hub.utils._cache_assets
import pooch
import pytest
import torch
from hypothesis import settings
from transformers import BertConfig, BertModel, BertTokenizer

from datasets_scripts import fit_tokenizer, load_corpus
from datasets_scripts.sample import write_sample
from modeling_tscr import TSCRModel
from tscr.checkpoints.folder import load_pipeline
from tscr.cli import main
from tscr.models.plus import sentence_encoders

ROOT = Path(__file__).parent.parent
REDIAL = ROOT.parent / "shared" / "data" / "redial"
QUICK = ["--max_epochs", "2", "--hidden_size", "16"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """A test that starts a fresh interpreter, reads the real data or downloads is slow, whether or not it says so."""
    for item in items:
        if {"python", "redial_dir", "hub_encoders"} & {*getattr(item, "fixturenames", ())}:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def downloads_stay_on_loopback(monkeypatch):
    fetch = pooch.HTTPDownloader.__call__

    def checked(self, url, *arguments):
        assert url.startswith("http://127.0.0.1:"), f"a test may not download {url}"
        return fetch(self, url, *arguments)

    monkeypatch.setattr(pooch.HTTPDownloader, "__call__", checked)


@pytest.fixture(scope="session", autouse=True)
def own_default_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(huggingface_hub.utils._cache_assets, "HF_ASSETS_CACHE", str(tmp_path_factory.mktemp("assets")))
        yield


@pytest.fixture(scope="session", autouse=True)
def default_encoders():
    """Own data train as they do offline, unless a test asks for `hub_encoders`."""
    names = {name: getattr(sentence_encoders, name) for name in ("ENGLISH", "MULTILINGUAL")}
    with pytest.MonkeyPatch.context() as patch:
        for name in names:
            patch.setattr(sentence_encoders, name, "/no/such/encoder")
        yield names


@pytest.fixture
def hub_encoders(default_encoders, monkeypatch):
    for name, value in default_encoders.items():
        monkeypatch.setattr(sentence_encoders, name, value)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def sample_dir(tmp_path_factory):
    return write_sample(tmp_path_factory.mktemp("sample"), dialogues=300)


@pytest.fixture(scope="session")
def corpus(sample_dir):
    return load_corpus(data_dir=sample_dir)


@pytest.fixture(scope="session")
def tokenizer(corpus):
    return fit_tokenizer(corpus)


@pytest.fixture(scope="session")
def model(tokenizer):
    """Untrained, with weights large enough that every token visibly moves the logits."""
    torch.manual_seed(0)
    return TSCRModel.from_catalogue(tokenizer, hidden_size=16, intermediate_size=32, initializer_range=0.3).eval()


@pytest.fixture(scope="session")
def recommend(any_checkpoint):
    """A pipeline of each kind of model, all of which must behave alike."""
    return load_pipeline(str(any_checkpoint))


@pytest.fixture(scope="session")
def encoder_dir(tmp_path_factory):
    """A tiny sentence encoder with random weights, which spells words out letter by letter."""
    folder = tmp_path_factory.mktemp("encoder")
    letters = string.ascii_lowercase + string.digits
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{letter}" for letter in letters)]
    BertTokenizer(vocab={piece: index for index, piece in enumerate(pieces)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 12, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    BertModel(BertConfig(vocab_size=len(pieces), **sizes)).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def quick_arguments(sample_dir, tmp_path_factory):
    """Options for a run of a few seconds on the small sample."""
    return ["--data_dir", str(sample_dir), "--cache_dir", str(tmp_path_factory.mktemp("cache")), *QUICK]


@pytest.fixture(scope="session")
def train(quick_arguments, tmp_path_factory):
    def run(*options):
        folder = tmp_path_factory.mktemp("checkpoint")
        assert main(["train", "--output_dir", str(folder), *quick_arguments, *map(str, options)]) == 0
        return folder

    return run


@pytest.fixture(scope="session")
def checkpoint(train):
    return train("--recipe", "tscrkg", "--rgcn_steps", 5)


@pytest.fixture(scope="session")
def plus_checkpoint(train):
    return train("--recipe", "tscrkg-plus")


@pytest.fixture(scope="session")
def text_checkpoint(train, encoder_dir):
    return train("--recipe", "tscrkg-plus-text", "--sentence_encoder", encoder_dir)


@pytest.fixture(scope="session")
def catalogue_checkpoint(train, sample_dir, encoder_dir):
    return train("--data_dir", sample_dir / "items.csv", "--sentence_encoder", encoder_dir)


@pytest.fixture(scope="session", params=["checkpoint", "plus_checkpoint", "text_checkpoint"])
def any_checkpoint(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def python(tmp_path):
    """Runs the interpreter in a fresh process, away from the checkout, and returns what it printed."""

    def run(*arguments, **environment):
        environment = os.environ | {"HF_HOME": str(tmp_path / "hf"), "HF_HUB_OFFLINE": "1"} | environment
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, stdin=subprocess.DEVNULL
        )
        assert done.returncode == 0, done.stderr[-3000:]
        return done.stdout

    return run


@pytest.fixture
def redial_files(tmp_path):
    """A model-written folder in ReDial's formats, with the quirks of the real files."""

    def dialogue(number, *texts):
        messages = [{"text": text, "senderWorkerId": 7 + index % 2} for index, text in enumerate(texts)]
        record = {"conversationId": number, "initiatorWorkerId": 7, "respondentWorkerId": 8, "messages": messages}
        return json.dumps(record | {"movieMentions": [], "initiatorQuestions": [], "respondentQuestions": []})

    resources = ["Alien_(film)", "Aliens_(film)", "Sigourney_Weaver", "Michael_Biehn_(actor)", "New_York"]
    entities = {f"<http://dbpedia.org/resource/{name}>": number for number, name in enumerate(resources, start=1)}
    facts = {"genre": ["horror"], "plot": "In space.", "director": ["Ridley Scott"], "writer": []}
    files = {
        "train_data.jsonl": "\n".join(dialogue(n, "I liked @11, and Heat", "Try @22 or @22 or @99") for n in range(20)),
        "test_data.jsonl": dialogue(20, "Hi", "Seen@33?"),
        "movies_with_mentions.csv": "movieId,movieName,nbMentions\n11,Alien  (1979),5\n22,Aliens (1986),4\n33,Heat ,1",
        "entity2id.json": json.dumps(entities | {"33": 6}),
        "movie_ids.json": "[1, 2, 6]",
        "dbpedia_subkg.json": json.dumps({"1": [[69, 3], [87, 1]], "2": [[69, 4]], "3": [[105, 5]], "6": [[87, 6]]}),
        "id2info.json": json.dumps(
            {"11": facts | {"star": ["Sigourney Weaver"]}, "22": {"star": ["sigourney  weaver", "Michael Biehn"]}}
        ),
    }
    folder = tmp_path / "redial"
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture(scope="session")
def redial_dir():
    if not REDIAL.is_dir():
        pytest.skip("the real ReDial files are not in ../shared/data/redial")
    return REDIAL


@pytest.fixture(scope="session")
def data_dir(redial_dir):
    return redial_dir.parent


@pytest.fixture(scope="session")
def redial(redial_dir):
    return load_corpus("redial", redial_dir)

"""What any Transformers model can do, checked on every kind of model."""

import copy
import pickle
from itertools import islice, repeat

import numpy as np
import pandas as pd
import pytest
import torch
from datasets import Dataset
from torch.nn import functional as F
from transformers import AutoModel, DataCollatorWithPadding, Trainer, TrainingArguments, pipeline
from transformers.pipelines.pt_utils import KeyDataset

from datasets_scripts import DialogueCollator
from modeling_tscr import TASK
from modeling_tscr.modeling_reranker import Reranker
from tscr.checkpoints.folder import load_pipeline

CHAT = [
    {"role": "user", "content": "I loved Alien, but I hated Jaws"},
    {"role": "assistant", "content": "Try Aliens, with Sigourney Weaver"},
    {"role": "user", "content": "A comedy please"},
]
CHATS = [CHAT, [{"role": "user", "content": "A western like Unforgiven"}], [{"role": "user", "content": "?"}]]
TEXTS = ["I loved Alien", "a western with Clint Eastwood", "?"]


@pytest.fixture(scope="module")
def saved(any_checkpoint, tmp_path_factory):
    """A checkpoint with every stage. The small sample seldom earns its reranker, so it gets a random one."""
    recommend, folder = load_pipeline(str(any_checkpoint), "cpu"), tmp_path_factory.mktemp("whole")
    if recommend.model.config.model_type == "tscr-plus":
        torch.manual_seed(0)
        reranker = Reranker()
        reranker.scale *= 10
        recommend.model.complete(reranker, recommend.model.sentences, recommend.model.matcher)
    recommend.save_pretrained(folder)
    return folder


@pytest.fixture
def recommend(saved):
    return load_pipeline(str(saved), "cpu")


def encoded(recommend, chats=CHATS):
    return dict(recommend.tokenizer(chats, return_tensors="pt"))


def close(actual, expected):
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)


def ids(results):
    return [result["id"] for result in results]


def arguments(folder, **options):
    quiet = {"use_cpu": True, "report_to": "none", "save_strategy": "no", "disable_tqdm": True}
    return TrainingArguments(folder, learning_rate=0.02, max_steps=25, **quiet, **options)


def test_the_trainer_fine_tunes_it_and_the_result_loads_as_a_pipeline(recommend, tmp_path):
    messages = [{"role": "user", "content": "I loved Alien"}, {"role": "assistant", "content": "Try Step Brothers"}]
    dialogues = Dataset.from_list([{"messages": messages}, {"messages": messages[:1]}] * 4)
    assert "192" not in ids(recommend("I loved Alien"))
    trainer = Trainer(
        recommend.model,
        arguments(tmp_path, remove_unused_columns=False, per_device_eval_batch_size=1),
        DialogueCollator(recommend.tokenizer),
        train_dataset=dialogues,
        eval_dataset=dialogues,
    )
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < before / 2
    trainer.save_model()
    answers = pipeline(TASK, model=str(tmp_path), device="cpu")("I loved Alien")
    assert ids(answers)[0] == "192"
    assert answers == recommend("I loved Alien")


def test_the_usual_collator_pads_a_tokenized_dataset_with_labels(recommend):
    tokenizer = recommend.tokenizer
    rows = Dataset.from_dict({"text": TEXTS, "label": [3, -100, 5]}).map(tokenizer, remove_columns="text")
    output = recommend.model(**DataCollatorWithPadding(tokenizer, pad_to_multiple_of=8)(list(rows)))
    close(output.logits, recommend.model(**encoded(recommend, TEXTS)).logits)
    close(output.loss, F.cross_entropy(output.logits[[0, 2]], torch.tensor([3, 5])))


def test_it_returns_a_tuple_when_asked(recommend):
    (logits,) = recommend.model(**encoded(recommend), return_dict=False)
    assert torch.equal(logits, recommend.model(**encoded(recommend)).logits)


def test_it_returns_hidden_states_and_attentions_in_the_shape_of_the_batch(recommend):
    model, inputs = recommend.model, encoded(recommend)
    config, real, copies = model.config, inputs["attention_mask"].bool(), getattr(model.config, "num_networks", 1)
    output = model(**inputs, output_hidden_states=True, output_attentions=True)
    close(output.logits, model(**inputs).logits)
    sizes = [(*real.shape, copies * config.hidden_size)] * (config.num_hidden_layers + 1)
    assert [states.shape for states in output.hidden_states] == sizes
    assert len(output.attentions) == config.num_hidden_layers
    for weights in output.attentions:
        assert weights.shape == (3, copies * config.num_attention_heads, real.shape[1], real.shape[1])
        on_real_tokens = (weights * real[:, None, None]).sum(dim=3).transpose(1, 2)[real]
        close(on_real_tokens, torch.ones_like(on_real_tokens))
    alone = model(**encoded(recommend, CHATS[1:2]), output_hidden_states=True)
    close(output.hidden_states[-1][1, real[1]], alone.hidden_states[-1][0])
    assert alone.attentions is None


def test_its_input_embeddings_are_those_that_it_reads(recommend):
    before, embeddings = recommend(CHAT), recommend.model.get_input_embeddings()
    recommend.model.set_input_embeddings(torch.nn.Embedding.from_pretrained(embeddings.weight.flip(0)))
    assert recommend(CHAT) != before
    recommend.model.set_input_embeddings(embeddings)
    assert recommend(CHAT) == before


def test_kept_item_states_give_the_same_logits(recommend):
    model, inputs = recommend.model, encoded(recommend)
    assert torch.equal(model(**inputs, item_states=model.encode_items()).logits, model(**inputs).logits)


@pytest.mark.slow
def test_it_compiles_as_one_graph(recommend):
    torch.compiler.reset()
    compiled = torch.compile(recommend.model, backend="eager", fullgraph=True)
    close(compiled(**encoded(recommend)).logits, recommend.model(**encoded(recommend)).logits)


@pytest.mark.slow
def test_its_export_answers_other_chats_in_batches_of_other_shapes(recommend):
    inputs = encoded(recommend)
    shapes = {name: [torch.export.Dim.DYNAMIC] * 2 for name in inputs}
    exported = torch.export.export(recommend.model, (), inputs, dynamic_shapes=shapes).module()
    for chats in (CHATS, [CHAT * 4, *CHATS, CHAT[:1]], ["Up"], ["?"]):
        close(exported(**encoded(recommend, chats)).logits, recommend.model(**encoded(recommend, chats)).logits)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
def test_in_half_precision_it_answers_grows_saves_and_starts_a_run(recommend, saved, train, tmp_path, dtype):
    half = pipeline(TASK, model=str(saved), dtype=dtype, device="cpu")
    for each in (half, recommend):
        each.add_items([{"id": "n1", "title": "Quokka Quest", "genre": "comedy", "starring": "Will Ferrell|Zed New"}])
    for chat in (CHAT, "Something like Quokka Quest, with Zed New", "?"):
        rough, exact = (each.model(**encoded(each, chat)).logits.float().log_softmax(1) for each in (half, recommend))
        assert (rough - exact).abs().mean() < 0.1
    half.save_pretrained(tmp_path)
    assert AutoModel.from_pretrained(tmp_path).dtype == dtype
    started = load_pipeline(str(train("--init_from", tmp_path, "--max_epochs", 1, "--no-refit")))
    assert started.model.dtype == torch.float32 and len(started(CHAT)) == 10


def test_the_tokenizer_takes_text_by_name_and_pads_what_it_gave(recommend):
    tokenizer = recommend.tokenizer
    together = tokenizer(text=TEXTS)
    assert tokenizer.pad([tokenizer(text) for text in TEXTS]) == together
    assert tokenizer.pad(tokenizer(TEXTS, padding=False)) == together
    assert tokenizer.pad(tokenizer(TEXTS[0]), padding="max_length", max_length=9)["attention_mask"][:2] == [0, 0]


@pytest.mark.parametrize(("column", "chats"), [("text", TEXTS), ("messages", CHATS)])
def test_the_tokenizer_maps_over_a_dataset_in_batches(recommend, column, chats):
    tokenizer = recommend.tokenizer
    rows = Dataset.from_dict({column: chats}).map(tokenizer, batched=True, batch_size=2, remove_columns=column)
    logits = recommend.model(**tokenizer.pad(rows[:], return_tensors="pt")).logits
    close(logits, recommend.model(**encoded(recommend, chats)).logits)


def test_it_can_be_pickled_and_copied_after_use(recommend):
    answers = recommend(CHATS)
    assert pickle.loads(pickle.dumps(recommend.tokenizer))(CHATS) == recommend.tokenizer(CHATS)
    assert pickle.loads(pickle.dumps(recommend))(CHATS) == copy.deepcopy(recommend)(CHATS) == answers


@pytest.mark.slow
def test_worker_processes_tokenize_and_collate(plus_checkpoint, corpus):
    tokenizer, split = load_pipeline(str(plus_checkpoint)).tokenizer, corpus.dialogues["test"]
    collator = DialogueCollator(tokenizer)
    expected = collator(list(split))
    (batch,) = torch.utils.data.DataLoader(split, len(split), collate_fn=collator, num_workers=1)
    assert all(torch.equal(batch[name], expected[name]) for name in expected)
    mapped = split.map(tokenizer, num_proc=2, fn_kwargs={"padding": False})
    assert mapped["input_ids"][:] == tokenizer(split, padding=False)["input_ids"]


def test_the_pipeline_takes_datasets_columns_and_arrays(recommend):
    table = Dataset.from_dict({"text": TEXTS, "chat": CHATS})
    frame = table.to_pandas()
    for texts in (table, table["text"], KeyDataset(table, "text"), np.array(TEXTS), frame, frame["text"]):
        assert recommend(texts) == recommend(TEXTS)
    assert recommend(pd.DataFrame(CHAT)) == recommend(Dataset.from_list(CHAT)) == recommend(CHAT)
    with pytest.raises(ValueError, match="'role' and 'content'"):
        recommend(pd.DataFrame({"question": TEXTS}))
    assert recommend(table["chat"]) == recommend(frame["chat"]) == recommend(CHATS)


def test_a_generator_is_answered_as_it_is_read(recommend):
    assert list(recommend(chat for chat in CHATS)) == recommend(CHATS)
    assert list(islice(recommend(repeat(CHAT), batch_size=1), 2)) == [recommend(CHAT)] * 2


def test_ids_may_come_from_numpy(recommend):
    def ask(kind):
        chat = [{"role": "user", "content": "", "items": kind([1, 2])}]
        return recommend(chat, candidates=kind([1, 3, 4, 5]), exclude=kind([4]))

    assert sorted(ids(ask(list))) == ["3", "5"]
    assert ask(np.array) == ask(lambda ids: list(np.array(ids))) == ask(lambda ids: np.array(ids, str)) == ask(list)


def test_tool_calls_and_their_answers_change_nothing(recommend):
    call = {"role": "assistant", "tool_calls": [{"type": "function", "function": {"name": "search"}}]}
    answer = {"role": "tool", "tool_call_id": "1", "content": "Titanic, a romance"}
    assert recommend([CHAT[0], call | {"content": None}, answer, CHAT[1], call, answer, CHAT[2]]) == recommend(CHAT)

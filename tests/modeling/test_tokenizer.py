import pytest

from modeling_tscr import TSCRTokenizer
from modeling_tscr.parsing_messages import MAX_CHARACTERS

CHAT = [
    {"role": "system", "content": "You like Titanic."},
    {"role": "user", "content": "A comedy like @189"},
    {"role": "assistant", "content": "Step Brothers?"},
]


def test_a_conversation_becomes_its_entities_and_a_mask(tokenizer):
    encoded = tokenizer(CHAT)
    assert tokenizer.convert_ids_to_tokens(encoded["input_ids"]) == ["#comedy", "@189", "@192", "[MASK]"]
    assert encoded["attention_mask"] == [1, 1, 1, 1]
    assert tokenizer.encode(CHAT) == encoded["input_ids"]


def test_an_items_token_id_is_its_place_in_item_ids(tokenizer):
    assert tokenizer.item_ids[tokenizer("@189")["input_ids"][0]] == "189"


def test_a_batch_is_padded_on_the_left(tokenizer):
    encoded = tokenizer(["Hello", CHAT], return_tensors="pt")
    assert encoded["input_ids"][0].tolist() == [tokenizer.pad_token_id] * 3 + [tokenizer.mask_token_id]
    assert encoded["attention_mask"].tolist() == [[0, 0, 0, 1], [1, 1, 1, 1]]
    assert tokenizer(["Hello", CHAT], padding=False)["attention_mask"] == [[1], [1, 1, 1, 1]]


def test_a_long_chat_keeps_its_newest_mentions(tokenizer):
    chat = [{"role": "user", "content": f"@{number}"} for number in range(1, 201)]
    tokens = tokenizer.convert_ids_to_tokens(tokenizer(chat)["input_ids"])
    assert tokens == [*(f"@{number}" for number in range(102, 201)), "[MASK]"]
    assert tokenizer.decode(tokenizer(chat, max_length=2)["input_ids"]) == "@200 [MASK]"


def test_mentions_point_into_the_callers_messages(tokenizer):
    found = [(CHAT[m.message]["content"][slice(*m.span)], m.item_id) for m in tokenizer.mentions(CHAT)]
    assert found == [("comedy", None), ("@189", "189"), ("Step Brothers", "192")]


@pytest.mark.parametrize(
    ("chat", "message"),
    [
        ("  ", "empty"),
        ([], "empty"),
        ([{"role": "system", "content": "Be brief"}, {"role": "user", "content": " "}], "empty"),
        ([{"role": "user", "content": [{"type": "image", "url": "cat.png"}]}], "Only text"),
        (None, "string or a list"),
        ([{"role": "bot", "content": "Hi"}], "Unknown role 'bot'"),
        ([{"role": "user"}], "'role' and 'content'"),
        ([{"role": "user", "content": 3}], "must be a string"),
        ([{"role": "user", "content": "", "items": "12"}], "list of item ids"),
        ([{"role": "user", "content": "", "items": ["nope"]}], "Unknown item id 'nope'"),
        pytest.param("a" * (MAX_CHARACTERS + 1), "limit", id="too long"),
    ],
)
def test_bad_input_gets_a_clear_error(tokenizer, chat, message):
    with pytest.raises(ValueError, match=message):
        tokenizer(chat)


def test_a_saved_tokenizer_is_the_same_tokenizer(tokenizer, tmp_path):
    tokenizer.save_pretrained(tmp_path)
    loaded = TSCRTokenizer.from_pretrained(tmp_path)
    assert loaded.reader.linker.names == tokenizer.reader.linker.names
    assert loaded.catalogue.to_json() == tokenizer.catalogue.to_json()
    assert loaded.catalogue.columns == tokenizer.catalogue.columns != {}
    assert loaded.vocabulary_hash == tokenizer.vocabulary_hash


def test_a_missing_file_is_named(tokenizer, tmp_path):
    tokenizer.save_pretrained(tmp_path)
    (tmp_path / "lexicon.json").unlink()
    with pytest.raises(OSError, match=r"lexicon\.json"):
        TSCRTokenizer.from_pretrained(tmp_path)

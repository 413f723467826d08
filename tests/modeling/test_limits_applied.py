"""What the pipeline does with a chat's limits."""

import json
import operator
import pickle

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import pipeline

import tscr
from modeling_tscr import TASK
from tscr.checkpoints.folder import load_pipeline
from tscr.cli import main


def ids(recommend, text, **options):
    return [item["id"] for item in recommend(text, **options)]


def test_a_limit_chooses_the_thing_and_not_its_accessories(furniture):
    assert sorted(ids(furniture, "a sofa under 1000")) == ["s1", "s5"]


def test_items_known_to_pass_come_before_those_with_no_value(furniture, cinema):
    first, second = furniture("a sofa no wider than 200 cm")
    assert (first["id"], second["id"]) == ("s1", "s5")
    assert second["because"].endswith(", but it has no width listed")
    assert ids(cinema, "untitled reel, no horror", exclude_mentioned=False)[-1] == "9"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the cheapest sofa", ["s5", "s1", "s3", "s4", "s2"]),
        ("the widest sofa", ["s4", "s3", "s2", "s1", "s5"]),
        ("the cheapest corner sofa", ["s3", "s4"]),
        ("the best rated desk under 300", ["d2", "d3"]),
    ],
)
def test_an_order_sorts_what_the_limits_allow(furniture, text, expected):
    assert ids(furniture, text) == expected


def test_dates_are_put_in_order_by_the_day_and_a_month_is_reported_as_unread():
    days = {"a": "2025-03-20", "b": "2025-11-02", "c": "2024-12-31"}
    rows = [
        {"id": id_, "title": f"Course {id_}", "posted": day, "price": n} for n, (id_, day) in enumerate(days.items())
    ]
    recommend = tscr.train(items=rows)
    assert ids(recommend, "newest first") == ["b", "a", "c"]
    assert (ids(recommend, "before 2025"), ids(recommend, "a free one")) == (["c"], ["a"])
    assert [part["text"] for part in recommend.understand("in March 2025")["unread"]] == ["March 2025"]


def test_a_person_is_limited_to_the_role_that_is_named(cinema):
    assert sorted(ids(cinema, "directed by Ann Kessler")) == ["1", "2", "7", "9"]
    assert sorted(ids(cinema, "only Ann Kessler")) == ["1", "2", "4", "7", "9"]


@pytest.mark.parametrize(
    ("text", "blocking"),
    [
        ("a sofa under 100", ["price under 100 EUR"]),
        ("a sofa narrower than 50 cm", ["width under 50 cm"]),
        ("a black sofa under 1000", ["colour Black", "price under 1000 EUR"]),
    ],
)
def test_when_nothing_passes_nothing_is_returned_and_the_limit_is_named(furniture, text, blocking):
    understood = furniture.understand(text)
    assert (furniture(text), understood["matches"]) == ([], 0)
    assert [limit["description"] for limit in understood["blocked_by"]] == blocking


def test_a_question_about_the_only_item_that_passes_brings_it_back(hotels, chat):
    start = "somewhere cheap // >Try Acorn Lodge. // "
    assert ids(hotels, chat(start + "Is it in the north?")) == ["h1"]
    assert ids(hotels, chat(start + "What else?")) == []


def test_the_state_is_plain_data_with_the_words_of_each_part(furniture, chat):
    understood = furniture.understand(chat("I loved the Oak desk // a desk, max 300, not red or velvet, under $90"))
    assert json.loads(json.dumps(understood)) == understood
    assert understood["limits"][1] == {
        "key": "price_(eur) <=",
        "column": "price_(eur)",
        "operator": "<=",
        "value": 300,
        "unit": "eur",
        "description": "price at most 300 EUR",
        "message": 1,
        "span": [8, 15],
        "text": "max 300",
    }
    assert [(each["entity"], each["text"]) for each in understood["likes"]] == [("Oak desk", "Oak desk")]
    assert [each["entity"] for each in understood["dislikes"]] == ["Red"]
    assert [part["text"] for part in understood["unread"]] == ["under $90"]
    assert (understood["untold"], understood["matches"]) == (["velvet"], 1)


def test_a_refused_word_sinks_the_items_that_have_it(furniture):
    assert ids(furniture, "an expensive sofa over 1000, but nothing in leather")[-1] == "s2"


def test_the_two_filters_are_separate(recommend):
    text = "I loved Alien, but no comedy"
    counts = {
        (mentioned, limits): len(recommend(text, top_k=300, exclude_mentioned=mentioned, constraints=limits))
        for mentioned in (True, False)
        for limits in (True, False)
    }
    assert (counts[False, False], counts[True, False]) == (300, 299)
    assert counts[True, True] == counts[False, True] - 1 < 280


def test_without_the_filters_the_order_is_that_of_the_logits(furniture):
    text = "the cheapest sofa under 1000, no leather"
    logits = furniture.model(**furniture.tokenizer(text, return_tensors="pt")).logits[0]
    expected = [furniture.tokenizer.item_ids[node] for node in logits.argsort(descending=True, stable=True)]
    assert ids(furniture, text, top_k=99, exclude_mentioned=False, constraints=False) == expected


def test_a_lifted_rule_leaves_no_wish_behind(recommend, chat):
    def horror_share(text):
        found = recommend(chat(text), top_k=300)
        return sum(item["score"] for item in found if "horror" in item["fields"]["genre"])

    assert len(recommend(chat("no horror // actually horror is fine"), top_k=300)) == 300
    assert "#horror" not in recommend.tokenizer.decode(recommend.tokenizer.encode(chat("no horror // horror is fine")))
    assert horror_share("no horror // actually horror is fine") < horror_share("a horror film please")


def test_limits_hold_for_added_items_and_after_a_save(furniture, tmp_path):
    grown = pickle.loads(pickle.dumps(furniture))
    grown.add_items([{"id": "new", "title": "Tiny sofa", "Price (EUR)": "99"}])
    grown.save_pretrained(tmp_path)
    assert ids(pipeline(TASK, model=str(tmp_path), device="cpu"), "a sofa under 400") == ["new"]


def test_the_command_line_says_which_limit_leaves_nothing(furniture, tmp_path, capsys):
    furniture.save_pretrained(tmp_path)
    assert main(["recommend", str(tmp_path), "a sofa under 100, at most 3 GB"]) == 0
    printed = capsys.readouterr()
    assert printed.out.strip() == "Nothing meets all the limits. Loosen this one: price under 100 EUR."
    assert 'Not understood, and so not applied: "at most 3 GB"' in printed.err


@pytest.mark.parametrize(("answer", "is_limit"), [("Last Laugh Club", True), ("Salt Roads", False)])
def test_chats_show_whether_a_plain_request_is_a_limit(cinema, answer, is_limit):
    rows = [{"id": item.id, "title": item.title, **item.fields} for item in cinema.tokenizer.catalogue]
    chats = [
        [{"role": "user", "content": f"I want a comedy, order {n}x"}, {"role": "assistant", "content": f"Try {answer}"}]
        for n in range(40)
    ]
    recommend = tscr.train(chats, rows, recipe="tscr", max_epochs=1, hidden_size=16)
    assert bool(recommend.understand("I want a comedy")["limits"]) == is_limit
    assert sorted(ids(recommend, "only comedies")) == ["2", "5", "7", "9"]


def test_a_checkpoint_of_an_older_format_still_obeys_a_refusal(root):
    recommend = load_pipeline(str(root / "tests" / "checkpoints" / "format-3" / "sample-tscrkg-plus"))
    assert [limit["description"] for limit in recommend.understand("no horror, after 2000")["limits"]] == [
        "genre not horror"
    ]


def _bounds(template, field, values):
    def limit(phrase, value):
        words, compare = phrase
        return template.format(words, value), lambda fields: field not in fields or compare(fields[field], value)

    phrases = [("under", operator.lt), ("at most", operator.le), ("no more than", operator.le), ("over", operator.gt)]
    return st.builds(limit, st.sampled_from([*phrases, ("at least", operator.ge)]), values)


def _colours(words, is_wanted):
    return st.sampled_from(["Grey", "Blue", "Black", "Red"]).map(
        lambda x: (
            f"{words} {x.lower()}",
            lambda fields: "colour" not in fields or (x in fields["colour"]) == is_wanted,
        )
    )


ONE_FOR_EACH_COLUMN = (
    _bounds("{} €{}", "price_(eur)", st.integers(30, 2500)),
    _bounds("{} {} cm wide", "width_(cm)", st.integers(60, 310)),
    _bounds("{} {} kg", "weight_kg", st.integers(1, 120)),
    _bounds("rated {} {}", "rating", st.integers(31, 49).map(lambda tenths: tenths / 10)),
    _colours("only", True) | _colours("not", False),
    st.sampled_from([("washable", lambda x: x["washable"]), ("not washable", lambda x: not x["washable"])]),
)
LIMITS = st.tuples(*(st.none() | each for each in ONE_FOR_EACH_COLUMN)).map(lambda x: [*filter(None, x)]).filter(bool)
JOINTS = st.sampled_from([", ", ". ", " // ", " // >Anything else? // "])


@given(LIMITS, JOINTS)
def test_no_result_breaks_a_limit_and_no_item_that_surely_passes_is_lost(furniture, chat, limits, joint):
    found = furniture(chat(joint.join(text for text, _ in limits)), top_k=99)
    passing = [x for x in furniture.tokenizer.catalogue if all(passes(x.fields) for _, passes in limits)]
    complete = {item.id for item in passing if {"colour", "width_(cm)"} <= item.fields.keys()}
    assert complete <= {item["id"] for item in found} <= {item.id for item in passing}


@given(LIMITS.flatmap(lambda limits: st.tuples(st.just(limits), st.permutations(limits))), JOINTS)
def test_the_order_of_independent_limits_does_not_matter(furniture, chat, orders, joint):
    def read(limits):
        messages = chat(joint.join(text for text, _ in limits))
        return {x["description"] for x in furniture.understand(messages)["limits"]}, {
            *ids(furniture, messages, top_k=99)
        }

    assert read(orders[0]) == read(orders[1])
    assert len(read(orders[0])[0]) == len(orders[0])


WORDS = "no not under over 0 1 5 1e9 1.5 2k 2000 90s € m cm wide or and , . - / any price actually scratch that half "
WORDS += "a the sofa cover blue cheapest another double between to years old % ( ) washable yes 以内 万 rated sort by"


@given(st.lists(st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=8).map(" ".join), min_size=1, max_size=4))
def test_any_words_give_an_answer_and_a_state_that_agree(furniture, cinema, turns):
    messages = [{"role": "assistant" if n == 1 else "user", "content": text} for n, text in enumerate(turns)]
    for recommend in (furniture, cinema):
        found, understood = recommend(messages, top_k=99), recommend.understand(messages)
        json.dumps(understood, allow_nan=False)
        assert len(found) == understood["matches"]
        assert not (found and understood["blocked_by"])
        assert torch.tensor([item["score"] for item in found]).isfinite().all()

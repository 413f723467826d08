"""What `reply` says and lists. `test_references.py` has the ways to point at a list."""

import json
import re
from copy import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tscr
from tscr.checkpoints.folder import load_pipeline

SERIES = [{"id": f"v{n}", "title": f"Vorlan {n}", "genre": "Action", "star": "Ann Varga"} for n in range(1, 8)]
OTHERS = [{"id": f"o{n}", "title": title, "genre": "Action"} for n, title in enumerate(["Red Dust", "Low Tide", "Ash"])]


def prices(turn):
    return [item["fields"]["price_(eur)"] for item in turn["recommendations"]]


def limits(turn):
    return [limit["description"] for limit in turn["understood"]["limits"]]


def test_a_turn_has_the_documented_keys_and_survives_json(furniture):
    turn = furniture.reply("a sofa under 2000", top_k=2)
    assert list(turn) == ["role", "content", "items", "recommendations", "understood", "status"]
    assert (turn["role"], turn["status"]) == ("assistant", "ok") and json.loads(json.dumps(turn)) == turn
    assert turn["recommendations"] == furniture("a sofa under 2000", top_k=2)
    assert turn["understood"] == furniture.understand("a sofa under 2000")
    opening, entries, *_ = turn["content"].split("\n\n")
    assert opening == 'Looking for: "sofa"; price under 2000 EUR. Here are some ideas.'
    for place, (line, item) in enumerate(zip(entries.splitlines(), turn["recommendations"], strict=True), 1):
        price = item["fields"]["price_(eur)"]
        assert line == f'{place}. {item["title"]}: matches "sofa"; costs {price:,} EUR, under 2,000 EUR'


def test_cheaper_is_cheaper_than_all_that_was_shown_and_the_same_kind_of_thing(furniture, talk):
    first, second = talk(furniture, "a sofa // cheaper")
    assert set(second["items"]) <= {"s1", "s5"} and max(prices(second)) < min(prices(first))


def test_a_comparative_that_leaves_nothing_says_so_and_does_not_stand(furniture, talk):
    _, second, third = talk(furniture, "the cheapest sofa // cheaper // what else?", top_k=1)
    assert second["status"] == "no_match" and second["content"].endswith("is Compact sofa, at 450 EUR.")
    assert third["items"] == ["s1"]


@pytest.mark.parametrize("text", ["what else?", "none of those", "I didn't like any of those", "more", "seen them all"])
def test_more_gives_others_of_the_kind_until_they_run_out(furniture, talk, text):
    turns = talk(furniture, f"a sofa // {text} // {text} // {text}", top_k=2)
    assert sorted(id_ for turn in turns for id_ in turn["items"]) == ["s1", "s2", "s3", "s4", "s5"]
    assert [turn["status"] for turn in turns] == ["ok", "ok", "ok", "no_match"]
    assert not any(turn["understood"]["likes"] for turn in turns)


def test_shown_items_that_meet_a_new_limit_stay(furniture, talk):
    first, second = talk(furniture, "a sofa // under 3000", top_k=2)
    assert first["items"] == second["items"]


def test_a_value_that_was_replaced_is_no_longer_wanted(furniture, talk):
    turn = talk(furniture, "a washable grey sofa // blue instead // it doesn't have to be washable")[-1]
    assert turn["content"].startswith('Looking for: "sofa"; colour Blue.')


def test_the_same_director_is_that_of_the_last_item_spoken_of(cinema, talk):
    for joint in (" // ", ". "):
        turn = talk(cinema, f"I loved Far Orbit{joint}Anything else by the same director?")[-1]
        assert limits(turn) == ["director Bo Lindqvist"]
        assert {item["fields"].get("director", ["Bo Lindqvist"])[0] for item in turn["recommendations"]} == {
            "Bo Lindqvist"
        }


def test_an_item_of_an_earlier_list_is_known_by_its_name(furniture, talk):
    turn = talk(furniture, "a leather sofa // what else? // how much was the Leather one?", top_k=1)[-1]
    assert turn["content"] == "Leather sofa: costs 2,400 EUR."


@pytest.fixture(scope="module")
def bakery():
    rows = [
        ("Carrot Cake", "Cake", "wheat, egg, nuts", 18),
        ("Walnut Cake", "Cake", "wheat, nuts", 20),
        ("Lemon Cake", "Cake", "wheat", 16),
        ("Cheese Cake", "Cake", "milk, egg", 22),
        ("Almond Croissant", "Pastry", "wheat, nuts", 3),
        ("Butter Croissant", "Pastry", "wheat, milk", 2),
    ]
    keys = ("id", "title", "category", "allergens", "price")
    return tscr.train(items=[dict(zip(keys, (row[0].split()[0], *row), strict=True)) for row in rows])


@pytest.mark.parametrize(
    "text", ["a nut free cake", "a nut-free cake", "I have a nut allergy. A cake?", "a cake, no nuts"]
)
def test_free_of_something_and_an_allergy_rule_it_out(bakery, text):
    assert set(bakery.reply(text)["items"]) == {"Lemon", "Cheese"}
    assert not any("nuts" in item["fields"]["allergens"] for item in bakery(text))


def test_a_question_about_the_absence_of_a_value_gets_the_right_yes_or_no(bakery, talk):
    assert bakery.reply("is the Carrot Cake nut free?")["content"].startswith("No.")
    assert bakery.reply("is the Lemon Cake nut free?")["content"].startswith("The catalogue does not list nuts for it.")
    assert set(talk(bakery, "a cake // which ones don't have egg?", top_k=4)[1]["items"]) == {"Walnut", "Lemon"}


def test_the_category_of_a_thing_goes_with_the_thing(bakery, talk):
    assert set(talk(bakery, "a cake // what about croissants?")[1]["items"]) == {"Almond", "Butter"}


def test_a_new_wish_may_bring_a_shown_item_back(furniture, talk):
    assert talk(furniture, "a sofa // leather please", top_k=5)[1]["items"][0] == "s2"
    assert talk(furniture, "a sofa // the cheapest sofa you have", top_k=5)[1]["items"][0] == "s5"


@pytest.mark.parametrize(
    "keys", [("role", "content", "items", "status"), ("role", "content", "items"), ("role", "content")]
)
def test_being_shown_is_not_being_liked_however_the_list_comes_back(furniture, talk, keys):
    _, turn = talk(furniture, "a sofa // forget the sofa, I need a coffee table", top_k=2, keys=keys)
    assert set(turn["items"]) == {"t1", "t2"}
    assert "like" not in turn["content"]


def test_the_networks_are_not_told_of_a_list(plus_checkpoint, talk):
    recommend = load_pipeline(str(plus_checkpoint))
    asked, (turn,) = [{"role": "user", "content": "a comedy"}], talk(recommend, "a comedy")
    assert recommend.tokenizer([*asked, turn]) == recommend.tokenizer(asked)
    assert not {item["id"] for item in recommend([*asked, turn], top_k=300)}.intersection(turn["items"])


def test_more_like_an_item_goes_near_it_and_hating_it_goes_away(plus_checkpoint, talk):
    recommend = load_pipeline(str(plus_checkpoint))
    (first, liked), (_, hated) = (talk(recommend, f"a comedy // {x} the second one") for x in ("more like", "I hated"))
    title = first["recommendations"][1]["title"]
    assert f"like {title}" in liked["content"] and f"unlike {title}" in hated["content"]
    assert liked["items"] != hated["items"] and not set(first["items"]).intersection(liked["items"] + hated["items"])
    assert any(title in item["because"] for item in liked["recommendations"])
    assert not any(title in item["because"] for item in hated["recommendations"])


def test_each_more_like_replaces_the_last_and_a_new_search_forgets_it(furniture, talk):
    turns = talk(furniture, "a sofa // more like the first // more like the second // now a desk", top_k=2)
    assert [[x["item_id"] for x in turn["understood"]["likes"]] for turn in turns] == [
        [],
        turns[0]["items"][:1],
        turns[1]["items"][1:],
        [],
    ]


@pytest.mark.parametrize("answer", ["yes please", "what is the cheapest sofa you have?"])
def test_when_nothing_fits_it_names_the_limit_and_the_nearest_item_and_can_go_on(furniture, talk, answer):
    first, second = talk(furniture, f"a sofa under 100 // {answer}")
    assert (first["status"], first["items"]) == ("no_match", [])
    advice = "this limit: price under 100 EUR (the nearest is Compact sofa, at 450 EUR)."
    assert first["content"].endswith(f"{advice}\n\nShall I drop the price limit?")
    assert second["status"] == "ok" and all(id_[0] == "s" for id_ in second["items"])


@pytest.mark.parametrize(
    "text",
    [
        "What is your return policy?",
        "where is my order",
        "do you deliver on Sundays?",
        "What is the capital of Peru?",
        "explain photosynthesis",
        "translate this to French",
        "my dog is sick",
        "qwrtz pfff",
        "👍",
    ],
)
@pytest.mark.parametrize("model", ["furniture", "cinema"])
def test_other_talk_gets_a_hint_and_leaves_no_trace(request, talk, model, text):
    recommend = request.getfixturevalue(model)
    wish = {"furniture": "a desk", "cinema": "a comedy"}[model]
    _, aside, after = talk(recommend, f"{wish} // {text} // what else?", top_k=1)
    assert (aside["status"], aside["items"], aside["recommendations"]) == ("not_understood", [], [])
    assert f"I can help you find {recommend.overview()['subject']}" in aside["content"]
    assert after["recommendations"] == talk(recommend, f"{wish} // what else?", top_k=1)[1]["recommendations"]


@pytest.mark.parametrize(
    ("model", "text", "status", "said"),
    [
        ("cinema", "I loved Oppenheimer", "not_understood", 'I do not have "Oppenheimer"'),
        ("cinema", "anything by Greta Gerwig?", "not_understood", 'I do not have "Greta Gerwig"'),
        ("cinema", "I loved Far Orbit and I also liked Barbie", "ok", 'I do not have "Barbie"'),
        ("furniture", "I need a small kayak for two", "not_understood", 'nothing in the catalogue for "kayak"'),
        ("furniture", "a velvet sofa", "ok", 'nothing in the catalogue for "velvet"'),
        ("furniture", "a sofa no deeper than 90 cm", "ok", 'I could not apply "no deeper than 90 cm"'),
    ],
)
def test_it_says_what_it_does_not_have(request, model, text, status, said):
    turn = request.getfixturevalue(model).reply(text)
    assert turn["status"] == status and said in turn["content"]


@pytest.mark.parametrize("text", ["hello", "thanks, bye", "what can you do?", "see you later"])
def test_courtesies_get_an_answer_and_no_items(cinema, text):
    turn = cinema.reply(text)
    assert (turn["status"], turn["items"]) == ("answer", [])


def test_a_complaint_gets_another_list_and_the_rule_stands(cinema, talk):
    turn = talk(cinema, "no horror // why are you showing me horror?")[-1]
    assert (turn["status"], limits(turn)) == ("ok", ["genre not Horror"])


def test_a_count_of_items_is_no_answer_to_a_question_about_the_price(furniture, talk):
    first, second = talk(furniture, "a sofa // the two cheapest desks", top_k=2)
    assert first["content"].endswith("?") and (limits(second), second["items"]) == (["desk"], ["d3", "d2"])


def test_a_surname_that_several_people_share_does_not_pass_for_a_title():
    stars = ["Ann Oppenheimer", "Bo Oppenheimer", "Cy Varga"]
    recommend = tscr.train(items=[item | {"star": stars[n % 3]} for n, item in enumerate(SERIES + OTHERS)])
    assert recommend.reply("I loved Oppenheimer")["content"].startswith('I do not have "Oppenheimer"')


def test_a_question_may_name_a_small_range():
    names = [(f"{name} {kind}", name) for name in ("VORLAN", "ESKIL", "TUVA") for kind in ("Chair", "Stool")]
    rows = [{"id": n, "title": title, "range": name, "price": 10 + n} for n, (title, name) in enumerate(names)]
    turn = tscr.train(items=rows).reply("how much is the ESKIL?")
    assert (turn["status"], turn["items"]) == ("answer", ["2", "3"])


def test_a_history_beside_a_greeting_is_still_a_request(cinema):
    turn = cinema.reply([{"role": "user", "content": "hello", "items": ["2"]}])
    assert turn["status"] == "ok" and "2" not in turn["items"]


def test_a_vague_request_gets_one_question_whose_answer_is_understood(furniture, hotels, talk):
    first, second = talk(furniture, "a sofa // 1000", top_k=2)
    assert first["content"].endswith("run from 450 EUR to 2,400 EUR. What price do you have in mind?")
    assert limits(second) == ["sofa", "price at most 1000 EUR"] and not second["content"].endswith("?")
    first, second = talk(hotels, "surprise me // guesthouse", top_k=1)
    assert first["content"].endswith("Which type would you like: hotel or guesthouse?")
    assert limits(second) == ["type guesthouse"]


def test_a_list_is_not_five_editions_of_one_thing_unless_they_are_asked_for():
    recommend = tscr.train(items=SERIES + OTHERS)
    assert sum(item["id"][0] == "v" for item in recommend("I loved Vorlan 1", top_k=5)) == 5
    assert sum(id_[0] == "v" for id_ in recommend.reply("I loved Vorlan 1")["items"]) == 2
    assert sum(id_[0] == "v" for id_ in recommend.reply("show me Vorlan 2")["items"]) == 5


@pytest.mark.parametrize(
    ("text", "dropped", "left"),
    [
        ("a comedy after 2000", "year after 2000", ["genre Comedy"]),
        ("a comedy after 2000", "genre Comedy", ["year after 2000"]),
        ("no horror, under 100 minutes", "genre not Horror", ["runtime under 100 min"]),
        ("the newest drama or western", "genre Drama or Western", ["highest year first"]),
        ("the newest drama", "highest year first", ["genre Drama"]),
        ("I loved Far Orbit but hated Salt Roads", "Far Orbit", ["Salt Roads"]),
        ("I loved Far Orbit but hated Salt Roads", "Salt Roads", ["Far Orbit"]),
    ],
)
def test_each_limit_and_like_can_be_dropped_by_its_key(cinema, text, dropped, left):
    def standing(turn):
        entries = [x for kind in ("likes", "dislikes", "limits", "order") for x in turn["understood"][kind]]
        return {x["key"]: x.get("description") or x["entity"] for x in entries}

    messages = [{"role": "user", "content": text}]
    messages.append(first := cinema.reply(messages, top_k=1))
    (key,) = (key for key, label in standing(first).items() if label == dropped)
    turn = cinema.reply([*messages, {"role": "user", "content": "", "drop": [key, "no such key"]}], top_k=1)
    assert list(standing(turn).values()) == left and turn["status"] == "ok"
    assert dropped.split()[-1].casefold() not in turn["content"].partition("\n")[0].casefold()


def test_an_item_that_was_removed_meanwhile_is_said_to_be_gone_and_wins_no_comparison(bakery):
    recommend, messages = copy(bakery), [{"role": "user", "content": "a cake"}]
    messages.append(recommend.reply(messages))
    recommend.remove_items(["Lemon"])
    turn = recommend.reply([*messages, {"role": "user", "content": "how much is the Lemon Cake?"}])
    assert (turn["items"], turn["content"]) == ([], "Lemon Cake is not available.")
    assert recommend.reply([*messages, {"role": "user", "content": "the cheapest of them"}])["items"] == ["Carrot"]


def test_nothing_is_told_of_an_item_that_the_caller_keeps_back(cinema):
    assert cinema.reply("tell me about The Cellar", exclude=["3"])["content"] == "The Cellar is not available."


@pytest.mark.parametrize(
    ("messages", "options", "message"),
    [
        ([], {}, "empty"),
        ([{"role": "assistant", "content": "Hi"}], {}, "ends with the assistant"),
        ([{"role": "user", "content": "Hi", "drop": "price"}], {}, "`drop` must be a list"),
        ("a desk", {"top_k": 0}, "top_k"),
        ("a desk", {"explain": False}, "Unknown option `explain`"),
    ],
)
def test_bad_input_is_refused_with_its_cause(furniture, messages, options, message):
    with pytest.raises(ValueError, match=message):
        furniture.reply(messages, **options)


@pytest.mark.parametrize("folder", ["format-1/tscr", "format-2/sample-tscrkg-plus", "format-3/sample-tscrkg"])
def test_a_released_checkpoint_holds_a_conversation(root, talk, folder):
    recommend = load_pipeline(str(root / "tests" / "checkpoints" / folder))
    first, about, more = talk(recommend, "surprise me // tell me about the second // more like it", top_k=2)
    assert about["items"] == first["items"][1:] == [x["item_id"] for x in more["understood"]["likes"]]


PARTS = ["a sofa", "a desk", "under 500", "cheaper", "wider", "than", "the second", "the last one", "2", "and", "it"]
PARTS += ["those", "more like", "not", "which is", "the cheapest", "how much is", "is", "washable", "?", ",", "but"]
PARTS += ["what else", "Oak desk", "grey", "start over", "thanks", "why", "scratch that", "第二个", "#9", "too big"]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(PARTS), min_size=1, max_size=5).map(" ".join), min_size=1, max_size=5))
def test_any_chat_gets_a_reply_that_keeps_to_the_catalogue_and_its_limits(furniture, talk, texts):
    for turn in talk(furniture, " // ".join(["a sofa", *texts])):
        assert turn["items"] == [item["id"] for item in turn["recommendations"]]
        assert bool(turn["items"]) == (turn["status"] == "ok") or turn["status"] == "answer"
        assert len(re.findall(r"^\d+\. ", turn["content"], re.M)) == len(turn["items"]) * (turn["status"] == "ok")
        assert all(item["title"] in turn["content"] for item in turn["recommendations"])
        for limit in turn["understood"]["limits"] if turn["status"] == "ok" else ():
            if (limit["column"], limit["operator"]) == ("price_(eur)", "<"):
                assert max(prices(turn)) < limit["value"]

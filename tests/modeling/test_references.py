"""How a user points at a list, compares with it and asks about it."""

import pytest

SOFAS = ["s3", "s1", "s2", "s5", "s4"]
FILMS = ["4", "2", "8", "5", "1"]


@pytest.fixture
def after(request):
    """The reply to the last of some turns, which follow a fixed list."""

    def reply(text, model="furniture"):
        recommend = request.getfixturevalue(model)
        wish, items = {"furniture": ("a sofa", SOFAS), "cinema": ("a film", FILMS), "phones": ("手机", ["p4", "p2"])}[
            model
        ]
        messages = [
            {"role": "user", "content": wish},
            {"role": "assistant", "content": "", "items": items, "status": "ok"},
        ]
        for turn in text.split(" // "):
            messages.append({"role": "user", "content": turn})
            messages.append(recommend.reply(messages))
        return messages[-1]

    return reply


def judged(turn, kind):
    return [SOFAS.index(x["item_id"]) + 1 for x in turn["understood"][kind] if x["item_id"]]


@pytest.mark.parametrize(
    ("text", "liked", "disliked"),
    [
        ("more like the second one", [2], []),
        ("more like #3", [3], []),
        ("anything similar to number four?", [4], []),
        ("more like 2 and 5", [2, 5], []),
        ("I like the last two", [4, 5], []),
        ("something like the secnd sofa", [2], []),
        ("more like the leather one", [3], []),
        ("more like Compact sofa", [4], []),
        ("more like the cheapest one", [4], []),
        ("more like that one", [1], []),
        ("how much is the third? // more like it", [3], []),
        ("how much is the third? // anything similar?", [3], []),
        ("I hated the second one", [], [2]),
        ("not 1, 2 or 4", [], [1, 2, 4]),
        ("the middle one is hideous", [], [3]),
        ("anything but the first", [], [1]),
        ("take 1 and 5 off the list", [], [1, 5]),
        ("tell me about the last one // sounds awful", [], [5]),
        ("more like 2 not 3", [2], [3]),
        ("I love the first but the second is ugly", [1], [2]),
        ("a sofa for my first flat", [], []),
        ("second hand is fine, under 2000", [], []),
        ("for 2 or 3 people", [], []),
        ("make it grey", [], []),
        ("one that is washable", [], []),
        ("Leather please", [], []),
        ("I have seen the first", [], []),
    ],
)
def test_references_carry_opinions(after, text, liked, disliked):
    turn = after(text)
    assert turn["status"] in ("ok", "no_match")
    assert (judged(turn, "likes"), judged(turn, "dislikes")) == (liked, disliked)


def test_an_ordinal_in_a_description_points_at_nothing(after):
    assert after("a film about the second world war", "cinema")["understood"]["likes"] == []


def test_a_position_with_no_list_is_not_guessed(furniture):
    assert furniture.reply("more like the second one")["content"].startswith("I have not shown you a list yet.")


def test_the_items_of_another_assistants_sentence_can_be_pointed_at(furniture, chat):
    turn = furniture.reply(chat("a sofa // >Try the Linen sofa or the Leather sofa. // how much is the second one?"))
    assert turn["items"] == ["s2"]


def test_a_position_past_the_list_is_not_guessed(after):
    turn = after("more like the seventh one")
    assert turn["status"] == "not_understood" and "only 5 items" in turn["content"]


@pytest.mark.parametrize(
    ("model", "text", "limit"),
    [
        ("furniture", "cheaper", "price under 450 EUR"),
        ("furniture", "these are too expensive", "price under 450 EUR"),
        ("furniture", "a cheaper one than the first", "price under 1500 EUR"),
        ("furniture", "like the third but less expensive", "price under 2400 EUR"),
        ("furniture", "the first is too wide", "width under 260 cm"),
        ("furniture", "how heavy is the second? // anything lighter?", "weight under 40 kg"),
        ("furniture", "not tall enough", "height over 85 cm"),
        ("furniture", "better rated than number 2", "rating over 4.2"),
        ("furniture", "cheaper than 1000", "price under 1000 EUR"),
        ("cinema", "something newer", "year after 2019"),
        ("cinema", "shorter than the first", "runtime under 142 min"),
        ("cinema", "with more votes than the third", "votes over 210000"),
        ("cinema", "what is the second rated? // find some that beat it", "rating over 7.1"),
        ("phones", "便宜一点的", "价格 under 3500 元"),
    ],
)
def test_a_comparative_is_a_limit_beyond_what_was_shown(after, model, text, limit):
    assert [x["description"] for x in after(text, model)["understood"]["limits"] if x["column"]] == [limit]


def test_a_comparative_never_loosens_a_limit(after):
    limits = after("under 1000 // how much is the Corner sofa XL? // cheaper")["understood"]["limits"]
    assert [limit["description"] for limit in limits if limit["column"]] == ["price under 1000 EUR"]


def test_a_comparative_for_another_thing_is_not_bound_by_the_list(after):
    assert all(limit["column"] is None for limit in after("a cheaper desk")["understood"]["limits"])


@pytest.mark.parametrize(
    ("model", "text", "items", "content"),
    [
        ("furniture", "the cheapest of them", ["s5"], "Of these, Compact sofa has the lowest price: 450 EUR."),
        (
            "furniture",
            "which is wider, 1 or 3?",
            ["s3"],
            "Of these, Corner sofa has the highest width: 260 cm. Leather sofa has 220 cm.",
        ),
        (
            "furniture",
            "which is the narrowest?",
            ["s1"],
            "Of these, Linen sofa has the lowest width: 180 cm. No width is listed for Compact sofa.",
        ),
        ("furniture", "the second cheapest", ["s1"], "Of these, Linen sofa has the second lowest price: 900 EUR."),
        *(
            (
                "furniture",
                text,
                ["s5", "s1"],
                "Of these, from the lowest price: Compact sofa, 450 EUR; Linen sofa, 900 EUR.",
            )
            for text in (
                "the two cheapest",
                "cheapest 2 of them",
                "which two are the cheapest?",
                "sort 2 and 4 by price",
            )
        ),
        ("furniture", "is the first one grey?", ["s3"], "No. Corner sofa: colour: Blue."),
        ("furniture", "do you have the Oak desk?", ["d1"], "Oak desk: in the catalogue, but no stock is listed."),
        ("furniture", "how much is the second one?", ["s1"], "Linen sofa: costs 900 EUR."),
        ("furniture", "how much is the second one? // and the third?", ["s2"], "Leather sofa: costs 2,400 EUR."),
        ("furniture", "how much is the second one? // what does it weigh?", ["s1"], "Linen sofa: weight 40 kg."),
        ("furniture", "how wide is the fourth?", ["s5"], "Compact sofa: no width is listed."),
        ("furniture", "is the third washable?", ["s2"], 'No. Leather sofa is not marked "washable".'),
        ("furniture", "is the second under 1000?", ["s1"], "Yes. Linen sofa: costs 900 EUR."),
        (
            "furniture",
            "what colour are 1 and 2?",
            ["s3", "s1"],
            "Corner sofa: colour: Blue.\nLinen sofa: colour: Grey.",
        ),
        ("furniture", "how much is the Oak desk?", ["d1"], "Oak desk: costs 320 EUR."),
        ("cinema", "who directed the first?", ["4"], "Far Orbit: directed by Bo Lindqvist."),
        ("cinema", "how long is the first? // can I have a link to it", ["4"], "Far Orbit: no link is listed."),
        ("cinema", "which came out first", ["1"], "Of these, Night Train has the earliest year: 1958."),
        ("cinema", "who is in number 2", ["2"], "Paper Moons: stars Mia Sorel."),
        ("cinema", "when did the last one come out?", ["1"], "Night Train: year 1958."),
        (
            "cinema",
            "is the third a comedy?",
            ["8"],
            "The catalogue does not list Comedy for it. Salt Roads: genre: Drama and Western.",
        ),
        ("phones", "第二个多少钱？", ["p2"], "星河 B2: 价格 3,500 元."),
    ],
)
def test_a_question_is_answered_from_the_fields(after, model, text, items, content):
    turn = after(text, model)
    assert (turn["status"], turn["items"], turn["content"]) == ("answer", items, content)
    assert turn["understood"]["likes"] == turn["understood"]["limits"] == []


@pytest.mark.parametrize(("title", "likes"), [("Tin Friends", ["Tin Friends"]), ("Mean Girls", [])])
def test_a_pronoun_after_a_title_is_not_about_the_list(after, title, likes):
    turn = after(f"I loved {title}, anything like that?", "cinema")
    assert [like["entity"] for like in turn["understood"]["likes"]] == likes


def test_more_about_the_item_in_focus_is_no_request_for_more_items(after):
    assert after("how much is the third? // tell me more")["items"] == ["s2"]


def test_an_overview_has_the_items_own_values(after):
    content = after("tell me about the third", "cinema")["content"]
    assert content.startswith("Salt Roads: directed by Bo Lindqvist; stars Cy Okafor; genre: Drama and Western;")
    assert "runtime 165 min" in content and "year 2019" in content


def test_a_fact_that_the_catalogue_lacks_is_not_made_up(after):
    assert after("is the first one fireproof?")["content"].startswith("The catalogue does not say.")
    assert after("how wide is the seat on the first?")["content"].endswith("does not say that of the seat.")


def test_a_question_about_the_whole_list_gives_those_that_fit(after):
    assert after("are any of them under 1000?")["items"] == ["s1", "s5"]


def test_positions_still_count_in_the_list_after_an_answer(after):
    assert after("which is the cheapest? // hello // how much is the first?")["items"] == ["s3"]


def test_settling_on_an_item_ends_with_it(after):
    turn = after("I'll take the second")
    assert turn["items"] == ["s1"] and turn["content"].startswith("Good choice: Linen sofa, at 900 EUR.")


def test_a_page_can_say_which_item_this_is(furniture):
    turn = furniture.reply([{"role": "user", "content": "how wide is this?", "items": ["d1"]}])
    assert turn["content"] == "Oak desk: width 120 cm."


def test_a_plain_call_follows_references_too(furniture):
    shown = {"role": "assistant", "content": "1. Corner sofa\n2. Linen sofa\n3. Leather sofa"}
    chat = [{"role": "user", "content": "a sofa"}, shown]
    assert [x["id"] for x in furniture([*chat, {"role": "user", "content": "tell me about the third"}])] == ["s2"]
    assert [x["id"] for x in furniture([*chat, {"role": "user", "content": "cheaper"}])] == ["s5"]

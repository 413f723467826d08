"""Which limits a chat sets. Each is given as `understand` describes it."""

import re
import tomllib
from datetime import date

import pytest

import tscr
from datasets_scripts.lexicon import languages


@pytest.fixture
def read(chat):
    def descriptions(recommend, text):
        understood = recommend.understand(chat(text))
        return "; ".join(limit["description"] for limit in (*understood["limits"], *understood["order"]))

    return descriptions


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("under 1000", "price under 1000 EUR"),
        ("at most €1,200.50", "price at most 1200.5 EUR"),
        ("1.5k tops", "price at most 1500 EUR"),
        ("90 cm wide, minimum", "width at least 90 cm"),
        ("90 cm wide, max: 300 euros", "width 90 cm; price at most 300 EUR"),
        ("drop the price to €150", "price at most 150 EUR"),
        ("no more than two hundred and fifty euros", "price at most 250 EUR"),
        ("my budget is 1 200", "price at most 1200 EUR"),
        ("I don't want to spend over a grand", "price at most 1000 EUR"),
        ("it mustn't set me back more than 300", "price at most 300 EUR"),
        ("not a euro over 300", "price at most 300 EUR"),
        ("anything over 500 is too much", "price at most 500 EUR"),
        ("no I want it under 500", "price under 500 EUR"),
        ("undr 500", "price under 500 EUR"),
        ("between 1 and 2k", "price at least 1000 EUR; price at most 2000 EUR"),
        ("€100-€200", "price at least 100 EUR; price at most 200 EUR"),
        ("around 1000", "price 850 to 1150 EUR"),
        ("no wider than 1.2 m", "width at most 120 cm"),
        ("40 inches tall or less", "height at most 101.6 cm"),
        ("my wall is 5 ft 6", "width at most 167.64 cm"),
        ("the gap is 90 cm, so nothing wider than that", "width at most 90 cm"),
        ("price under 500 width under 100", "price under 500 EUR; width under 100 cm"),
        ("lighter than 22 lbs", "weight under 9.97903 kg"),
        ("4.5+ stars", "rating at least 4.5"),
        ("rated 4.5/5 or better", "rating at least 4.5"),
        ("blue or gray", "colour Blue or Grey"),
        ("any colour but red", "colour not Red"),
        ("washable, and on sale", "washable: yes; on sale: yes"),
        ("the cheapest", "lowest price first"),
        ("sort by rating", "highest rating first"),
        ("not too expensive", "low price first"),
        ("a couch under 1000", "sofa; price under 1000 EUR"),
        ("a cover for my sofa, max 50", "cover; price at most 50 EUR"),
        ("I have 300 euros for a desk", "price at most 300 EUR; desk"),
        ("cofee table or desk under 200", "coffee table or desk; price under 200 EUR"),
        ("a sofa", ""),
        ("a table for 6", ""),
        ("we stay 4 nights, call me at 10:30", ""),
        ("I bought a desk for 300 once", ""),
        ("I spent over 3000 on my last one", ""),
        ("I'm 180 cm tall and my daughter is under 5", ""),
        ("I run a shop with a red door", ""),
        ("Is shipping free over 50?", ""),
        ("see https://x.example/?id=300-500, thanks <3", ""),
        ("anything over 300 is a rip-off", "price at most 300 EUR"),
        ("anything heavier than 20 kg hurts my back", ""),
        ("100 cm wide isn't enough", "width over 100 cm"),
        ("I don't want to pay 2000 euros", "price under 2000 EUR"),
    ],
)
def test_limits_in_a_shop(read, furniture, text, expected):
    assert read(furniture, text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a comedy after 2010", "genre Comedy; year after 2010"),
        ("a comedy from 2012", "genre Comedy; year 2012"),
        ("nothing before 2000", "year from 2000"),
        ("2005 or newer", "year from 2005"),
        ("from '84 to '99", "year from 1984; year up to 1999"),
        ("the late nineties", "year 1995 to 1999"),
        ("the 50s or 80s", "year 1950 to 1959 or 1980 to 1989"),
        ("not from the 90s", "year not 1990 to 1999"),
        ("20th century", "year 1900 to 1999"),
        ("before 1960 or after 2010", "year not 1960 to 2010"),
        ("less than ten years old", f"year from {date.today().year - 10}"),
        ("nothing over two and a half hours or before 1990", "runtime at most 150 min; year from 1990"),
        ("two hours, tops", "runtime at most 120 min"),
        ("we have 2 kids, so under two hours", "runtime under 120 min"),
        ("shorter than 1h45", "runtime under 105 min"),
        ("I don't want comedies older than 1990", "year from 1990; genre Comedy"),
        ("no horror under an hour and a half", "genre not Horror; runtime under 90 min"),
        ("one that's over in 90 minutes or less", "runtime at most 90 min"),
        ("rated R, under 100 min", "certificate R; runtime under 100 min"),
        ("which is the most recent?", "highest year first"),
        ("over half a million votes", "votes over 500000"),
        ("under 300", ""),
        ("a crime thriller", "genre Crime and Thriller"),
        ("westerns and comedies", "genre Western or Comedy"),
        ("only animated films", "genre Animation"),
        ("a non-animated comedy", "genre not Animation; genre Comedy"),
        ("a comedy that is neither animated nor romantic", "genre Comedy; genre not Animation; genre not Romance"),
        ("no horror, something for kids", "genre not Horror; genre Family"),
        ("rated pg-13", "certificate PG-13"),
        ("the best rated thriller", "genre Thriller; highest rating first"),
        ("I love comedies", ""),
        ("I don't mind horror", ""),
        ("Is Far Orbit a comedy?", ""),
        ("a film set in the 1950s", ""),
        ("films over 2 hours put me to sleep", "runtime at most 120 min"),
        (">Shall I leave out horror? // yes", "genre not Horror"),
        (">Do you mind if it is over 2 hours? // yes", ""),
        ("The mix of horror and comedy in that era of cinema has always been a delight", ""),
        ("Frozen Lake (2010/I) and its kin", ""),
        ("westerns are my favourite", ""),
        ("I saw a western from 1994", ""),
        ("Far Orbit is from 2001", ""),
        ("a film for a 4 year old", ""),
        ("Far Orbit, a western, or Tom Varga", ""),
    ],
)
def test_limits_on_films(read, cinema, text, expected):
    assert read(cinema, text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a moderately priced guest house downtown", "pricerange moderate; type guesthouse; area centre"),
        ("three stars, with free wifi", "stars 3; internet: yes"),
        ("no parking in the north", "parking: no; area north"),
        ("I don't need parking", ""),
        ("I won't stay anywhere without wifi", "internet: yes"),
        ("no parking is a deal breaker", "parking: yes"),
        ("with wifi // >Cedar Court has none. // no wifi? seriously?", "internet: yes"),
        ("4 stars // >Acorn Lodge has 3. // only 3 stars?", "stars 4"),
        ("a guesthouse // is the hotel quiet?", "type guesthouse"),
        (">Do you need parking? // no", ""),
        ("for 5 people", "guests 5"),
        ("The hotel should be a guesthouse", "type guesthouse"),
    ],
)
def test_limits_on_hotels(read, hotels, text, expected):
    assert read(hotels, text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("三千五以内", "价格 at most 3500 元"),
        ("不超过2k，内存至少12G", "价格 at most 2000 元; 内存 at least 12 GB"),
        ("2023年以后的，要支持5G", "上市年份 after 2023; 是否支持5g: yes"),
        ("华为或者小米，最轻的", "品牌 华为 or 小米; lowest 重量 first"),
        ("高于五千的不要，苹果不考虑", "价格 at most 5000 元; 品牌 not 苹果"),
        ("预算2000 // 加到3000吧", "价格 at most 3000 元"),
        ("两千左右 // 价格无所谓", ""),
    ],
)
def test_limits_in_chinese(read, phones, text, expected):
    assert read(phones, text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("under 500 // under 800", "price under 800 EUR"),
        ("under 500 // over 100", "price under 500 EUR; price over 100 EUR"),
        ("under 500 // actually over 1000", "price over 1000 EUR"),
        ("max 80 cm wide // I meant 80 cm high, width doesn't matter", "height at most 80 cm"),
        ("under 500 // make it 800", "price at most 800 EUR"),
        ("under 500 // lower it to 300", "price at most 300 EUR"),
        ("under 500 // I can add another 100", "price at most 600 EUR"),
        ("under 500 // double it", "price at most 1000 EUR"),
        ("under 900, max 100 cm wide // actually 120", "price under 900 EUR; width at most 120 cm"),
        ("under 500, no wait, scratch that", ""),
        ("under 500 and blue // any price is fine", "colour Blue"),
        ("under 500 and blue // the colour doesn't really matter", "price under 500 EUR"),
        ("under 500 // more expensive is fine", ""),
        ("blue // under 500 // I take that back", "colour Blue"),
        ("under 500 // under 200 // hmm // scratch that", "price under 500 EUR"),
        ("under 500 // with a USB port // I take that back", "price under 500 EUR"),
        ("blue, under 500 // I take that back", "colour Blue"),
        ("blue // red", "colour Red"),
        ("blue // red is fine too", "colour Blue or Red"),
        ("it should include a cover and should be blue", "cover; colour Blue"),
        ("under 500 // please don't ignore my budget", "price under 500 EUR"),
        ("under 1000 // forget everything over 800", "price at most 800 EUR"),
        ("under 1000 // no need to go over 500", "price at most 500 EUR"),
        ("under 500 // no limit", ""),
        ("max 110 cm tall // oh and under 300", "height at most 110 cm; price under 300 EUR"),
        ("1000 is too much, keep it to 800", "price at most 800 EUR"),
        ("one that stays below 600", "price under 600 EUR"),
        ("under 4000 // >Any size in mind? // make that 2500", "price at most 2500 EUR"),
        ("a sofa under 1000 // remove the covers", "sofa; price under 1000 EUR"),
        ("a desk or a sofa under 1000 // remove the desks", "sofa; price under 1000 EUR"),
        ("under 500 // forget that one", "price under 500 EUR"),
        ("under 500 // 1500 euros is crazy", "price under 500 EUR"),
        ("under 500 // I'll buy 2", "price under 500 EUR"),
        ("under 500 // >Shall I go up to 800? // yes, I know, but no", "price under 500 EUR"),
        ("under 500 // these are over 500!", "price under 500 EUR"),
        ("under 500 // why are you showing me things over 500?", "price under 500 EUR"),
        ("under 500 // that one isn't under 500", "price under 500 EUR"),
        ("a sofa under 1000 // forget the sofa, I need a desk", ""),
        ("a sofa under 1000, not red // I need a desk under 300", "colour not Red; desk; price under 300 EUR"),
        ("a sofa under 1000 // what about a desk?", "price under 1000 EUR; desk"),
        ("a sofa under 1000 // it has to fit next to the desk", "sofa; price under 1000 EUR"),
        ("not red, under 500 // start over", ""),
        (">What is your budget? // 500", "price at most 500 EUR"),
        ("under 500 // >How many do you need? // 400", "price under 500 EUR"),
        ("max 110 cm tall // >And your budget? // 300", "height at most 110 cm; price at most 300 EUR"),
        ("blue // >Which colour? // doesn't matter", ""),
        ("under 500 // >Shall I go up to 800? // yes please", "price at most 800 EUR"),
        ("under 500 // >Shall I go up to 800? // no", "price under 500 EUR"),
        (">I have a blue one under 300. // tell me more", ""),
        (">Would you like blue or red? // yes", ""),
    ],
)
def test_limits_over_several_turns(read, furniture, text, expected):
    assert read(furniture, text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("no horror please // too scary", "genre not Horror"),
        ("no horror please // these are still horror", "genre not Horror"),
        ("no horror please // why are you showing me horror?", "genre not Horror"),
        ("no horror please // my brother loves horror", "genre not Horror"),
        (">Anything you would like to avoid? // Horror. I want a comedy", "genre not Horror; genre Comedy"),
        ("no horror // so horror is fine now, is it?", "genre not Horror"),
        ("no horror // a film about starting over", "genre not Horror"),
        ("no horror // one where they go back in time", "genre not Horror"),
        ("no horror // any genre", "genre not Horror"),
        ("no horror // actually horror is fine", ""),
        ("no horror // I take that back", ""),
        ("no horror // forget what I said about horror", ""),
        ("no horror // actually, give me a horror film", "genre Horror"),
        ("a horror film // actually my kids are joining, so make it family friendly", "genre Family"),
        ("a thriller // it should be a crime film too", "genre Crime and Thriller"),
    ],
)
def test_only_a_clear_change_of_mind_lifts_a_rule(read, cinema, text, expected):
    assert read(cinema, text) == expected


@pytest.mark.parametrize(
    "text", ["kein Horror", "je ne veux pas de western", "haluaisin katsoa jotain muuta kuin horror tänään"]
)
def test_a_language_with_no_file_sets_no_limit_that_could_be_the_wrong_way_round(cinema, text):
    understood = cinema.understand(text)
    assert understood["limits"] == []
    assert [part["text"].casefold() for part in understood["unread"]] in (["horror"], ["western"])


@pytest.mark.parametrize(
    ("columns", "text", "expected"),
    [
        ({"hoa_fee": 300, "list_price": 400_000}, "under 600k", "list price under 600000"),
        ({"人均消费（元）": 90, "距地铁站（米）": 250}, "一百以内", "人均消费 at most 100 元"),
        ({"weightKg": 9.5, "priceEur": 900}, "under 20 lbs", "weight under 9.07185 kg"),
        ({"distanceToBeachM": 400}, "within 1 km of the beach", "distance beachm at most 1000"),
        ({"living_sqft": 1500, "beds": 3}, "2000+ sq ft, three bedrooms", "living at least 2000 sqft; beds 3"),
        ({"minAge": 8, "year": 2020}, "for a 6 year old", "min age at most 6"),
        ({"ABV %": 13.5, "score": 90}, "nothing over 12%", "abv at most 12%"),
        ({"temp_rating": -5}, "temp rating below -10", "temp rating under -10"),
        ({"weight_kg": 2}, "under 1.500 kg", "weight under 1.5 kg"),
        ({"min_pay_usd": 5, "max_pay_usd": 9, "min_pay_eur": 4, "max_pay_eur": 8}, "over €6", "pay over 6 EUR"),
        ({"price": 5, "old_price": 9, "on_sale": "clearance"}, "on sale clearance", "on sale clearance"),
        ({"duration_days": 9}, "no longer than a week", "duration at most 7 days"),
        ({"roast_level": "light"}, "a light roast", "roast level light"),
        ({"annual_salary": 50_000}, "at least 60k", "annual salary at least 60000"),
        ({"gluten_free": "yes"}, "no gluten", "gluten free: yes"),
        ({"country": "France"}, "something French", "country France"),
    ],
)
def test_a_column_is_known_by_its_name_unit_and_values(read, columns, text, expected):
    assert read(tscr.train(items=[{"title": f"Lot {letter}"} | columns for letter in "ab"]), text) == expected


def test_a_further_language_needs_only_the_file_that_the_docs_show(read, root, monkeypatch):
    german = tomllib.loads(re.search(r"```toml\n(.*?)```", (root / "docs" / "limits.md").read_text(), re.S)[1])
    words = languages._merged(languages._words(), german)
    words["limits"]["words"]["foreign"].remove("kein")
    monkeypatch.setattr(languages, "_words", lambda: words)
    recommend = tscr.train(items=[{"title": f"Los {n}", "preis": n, "genre": "Horror"} for n in (100, 900)])
    assert read(recommend, "unter 500, kein Horror") == "preis under 500; genre not Horror"


def test_the_short_form_of_a_value_is_never_a_small_word_or_another_thing(read):
    kinds = ["in-ear", "on-ear", "over-ear", "Tent parts", "Stove parts", "Outdoor parts", "Tents"]
    recommend = tscr.train(items=[{"title": f"Lot {n}x", "category": kind} for n, kind in enumerate(kinds)])
    found = [read(recommend, text) for text in ("on one charge, in style", "a tent", "outdoor")]
    assert found == ["", "category Tents", "category Outdoor parts"]


def test_a_thing_is_described_in_the_words_of_its_own_titles(read):
    titles = [*(f"Folding chair {n}" for n in "abcdef"), "Office chair, grey", "Office chair, red"]
    shop = tscr.train(items=[{"id": n, "title": title, "price": 50 + n} for n, title in enumerate(titles)])
    assert read(shop, "an office chair under 100").startswith("office chair")

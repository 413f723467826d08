import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from datasets_scripts.lexicon.languages import starting_lexicon
from modeling_tscr import Catalogue, Item, Lexicon, TSCRTokenizer
from modeling_tscr.parsing_linker import Linker
from modeling_tscr.parsing_words import Passage


def understood(tokenizer, text):
    return [mention.entity for mention in tokenizer.mentions(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I loved @1 and @2.", ["Alien (1979)", "Aliens (1986)"]),
        ("seen it recently@12, @1's fine", ["Interstellar (2014)", "Alien (1979)"]),
        ("ask @bob, @9999 or @1x at me@12.com", []),
        ("a scary one with sigourney weaver, like ALIEN", ["horror", "Sigourney Weaver", "Alien (1979)"]),
        ("any rom-com or romcoms?", ["romance", "comedy", "romance", "comedy"]),
        ("science fiction or sci fi", ["sci-fi", "sci-fi"]),
        ("Adam Sandler's comedies", ["Adam Sandler", "comedy"]),
        ("the godfather part 2", ["The Godfather Part II (1974)"]),
        ("amelie, Ame\u0301lie", ["Amélie (2001)", "Amélie (2001)"]),
        ("pride and prejudice", ["Pride & Prejudice (2005)"]),
        ("spiderman, rosemarys baby", ["Spider-Man (2002)", "Rosemary's Baby (1968)"]),
        (
            "talladega nights, big lebowski",
            ["Talladega Nights: The Ballad of Ricky Bobby (2006)", "The Big Lebowski (1998)"],
        ),
        ("Halloween (2018) or halloween 1978", ["Halloween (2018)", "Halloween (1978)"]),
        ("I saw it with her. It was up to us. Up to you!", []),
        ("I HAVE NOT SEEN IT", []),
        ("well It's good", []),
        ('I saw It, "her" and us (2019)', ["It (2017)", "Her (2013)", "Us (2019)"]),
        ("what a fight. Club later?", []),
        ("godfather 2, the godfather part two", ["The Godfather Part II (1974)"] * 2),
        ("the ballad of ricky bobby", ["Talladega Nights: The Ballad of Ricky Bobby (2006)"]),
        ("intersteller and blades of golry", ["Interstellar (2014)", "Blades of Glory (2007)"]),
        ("forest gump or bladerunner", ["Forrest Gump (1994)", "Blade Runner (1982)"]),
        ("sigorney weaver, or spielberg", ["Sigourney Weaver", "Steven Spielberg"]),
        ("the jars, the allen key", []),
        ("have you seen up? I gave up.", ["Up (2009)"]),
        ("a movie called her. I loved her.", ["Her (2013)"]),
        ("the 2018 halloween", ["Halloween (2018)"]),
        ("the halloween remake; I hear the original halloween is better", ["Halloween (2018)", "Halloween (1978)"]),
        ("halloween by john carpenter", ["Halloween (1978)", "John Carpenter"]),
    ],
)
def test_typed_text_is_linked_in_the_order_spoken(tokenizer, text, expected):
    assert understood(tokenizer, text) == expected


def test_an_items_list_is_the_whole_truth_about_items(tokenizer):
    message = {"role": "user", "content": "it, a horror, beats Alien, @2 and halloween", "items": [5, "47", "39"]}
    assert [(mention.entity, mention.span) for mention in tokenizer.mentions([message])] == [
        ("It (2017)", (0, 2)),
        ("horror", (6, 12)),
        ("Halloween (2018)", (34, 43)),
        ("The Martian (2015)", None),
    ]


def test_ids_aliases_and_unspaced_titles_of_any_catalogue_are_found():
    catalogue = (
        Item("sku-1", "Dune", aliases=("Arrakis",)),
        Item("sku-1.b", "精灵鼠小弟(1999)"),
        Item("007", "活着(0)"),
    )
    linker = Linker(Catalogue.from_triples(catalogue, [(1, "topic", "动画")]), Lexicon())

    def nodes(text):
        return [link.node for link in linker.link(Passage(text))]

    assert nodes("@sku-1.b, @sku-1. @007 @7 arrakis") == [1, 0, 2, 0]
    assert nodes("我喜欢动画，比如精灵鼠小弟和《活着》，还有@007很好。他还活着。") == [3, 1, 2, 2]


def test_a_shared_title_goes_to_the_more_popular_item():
    catalogue = (Item("old", "Dune (1984)"), Item("new", "Dune (2021)"))
    linker = Linker(Catalogue.from_triples(catalogue), Lexicon(popularity={"new": 3}))
    assert [link.node for link in linker.link(Passage("dune or dune (1984)"))] == [1, 0]


@given(st.text() | st.text("@12 aliens'’\"()（）《》.&;Iİß\u0301\n"))
def test_any_text_gives_ordered_spans_inside_it(tokenizer, text):
    spans = list(dict.fromkeys((link.start, link.end) for link in tokenizer.reader.linker.link(Passage(text))))
    offsets = [offset for span in spans for offset in span]
    assert offsets == sorted(offsets)
    assert all(0 <= start < end <= len(text) for start, end in spans)


@given(st.lists(st.tuples(st.integers(0, 299), st.sampled_from([str, str.lower, str.upper, None])), max_size=6))
def test_markers_and_dated_titles_come_back_exactly(tokenizer, picks):
    items = [(tokenizer.catalogue[node], case) for node, case in picks]
    text = "; then ".join(case(item.title) if case else f"@{item.id}" for item, case in items)
    assert [link.node for link in tokenizer.reader.linker.link(Passage(text))] == [node for node, _ in picks]


@pytest.mark.parametrize("year", [1978, 2018])
def test_a_shared_title_means_what_it_meant_earlier_in_the_chat(tokenizer, year):
    chat = [{"role": "assistant", "content": f"Try Halloween ({year})"}, {"role": "user", "content": "I saw halloween"}]
    assert understood(tokenizer, chat) == [f"Halloween ({year})"] * 2


@given(st.data())
def test_a_long_title_survives_a_doubled_letter(tokenizer, data):
    titles = [item.title for item in tokenizer.catalogue if len(item.title) > 24]
    title = data.draw(st.sampled_from(titles))
    word = max(re.findall("[A-Za-z]+", title), key=len)
    place = data.draw(st.integers(1, len(word) - 1))
    assert understood(tokenizer, "I loved " + title.replace(word, word[:place] + word[place - 1 :], 1)) == [title]


@pytest.mark.parametrize("title", ['Gentlemen, "...Proceed" Quietly', "Zorblat (?), Quuxly", "Kwyjibo!*!*! Returns"])
def test_a_title_with_several_marks_in_a_row_links_as_it_is_written(title):
    linker = Linker(Catalogue.from_triples([Item("1", title)]), Lexicon())
    assert linker.link(Passage(f"I loved {title}"))[0][:3] == (0, 8, 8 + len(title))


SPELT = ["Nova S24", "Nova S24+", "Practical C++", "Practical C#", "M (1931)", "MASH (1970)", "Trail Mix (With Nuts)"]
SPELT += [
    "Trail Mix (Nut Free)",
    "Memory Card 128GB",
    "Pixel 8",
    "दाल",
    "दिल",
    "ต้มยำกุ้ง",
    "기생충",
    "الرسالة",
    "ガンダム",
]
SPELT += ["Kırmızı Bardak", "300 (2006)", "3:10 to Yuma (2007)", "The Comedy (2012)", "Mars (2004)", "2012 (2009)"]


@pytest.fixture(scope="module")
def spelt():
    items = [Item(str(number), title) for number, title in enumerate(SPELT)]
    catalogue = Catalogue.from_triples(items, [(4, "genre", "horror"), (5, "genre", "comedy")])
    return TSCRTokenizer(catalogue, starting_lexicon(catalogue))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I have the Nova S24+", ["Nova S24+"]),
        ("I have the nova s24, and love it", ["Nova S24"]),
        ("I read Practical C# and practical c++", ["Practical C#", "Practical C++"]),
        ("I loved M*A*S*H", ["MASH (1970)"]),
        ("I hate Trail Mix (Nut Free)", ["Trail Mix (Nut Free)"]),
        ("Memory Card 128 GB and Pixel8", ["Memory Card 128GB", "Pixel 8"]),
        ('मुझे "दिल" पसंद है', ["दिल"]),
        ("ฉันชอบต้มยำกุ้งมาก", ["ต้มยำกุ้ง"]),
        ("기생충을 봤어요", ["기생충"]),
        ("الرِّسَالَة", ["الرسالة"]),
        ("ｶﾞﾝﾀﾞﾑ", ["ガンダム"]),
        ("KIRMIZI BARDAK", ["Kırmızı Bardak"]),
        ("my email is horror.fan@mail.example, see https://x.example/comedy", []),
        ("my budget is $300, or under 300", []),
        ("see you @10:30, and more like #3", []),
        ('I loved 300, "300" and 3:10 to Yuma', ["300 (2006)", "300 (2006)", "3:10 to Yuma (2007)"]),
        ("a comedy from 2012", ["comedy"]),
        ("I saw The Comedy (2012)", ["The Comedy (2012)"]),
        ("a man stranded alone on Mars", []),
        ("I'm keen on Mars", ["Mars (2004)"]),
    ],
)
def test_a_name_links_as_it_is_spelt_in_any_script_and_not_inside_something_else(spelt, text, expected):
    assert understood(spelt, text) == expected

import pytest

from datasets_scripts.lexicon.languages import starting_lexicon
from modeling_tscr import Catalogue, Item, TSCRTokenizer
from modeling_tscr.parsing_messages import Message


def disliked(tokenizer, text):
    mentions = tokenizer.mentions(text)
    assert mentions
    return [text[slice(*mention.span)] for mention in mentions if mention.polarity == "negative"]


def ruled_out(tokenizer, *turns):
    """Turns are the user's, except those that start with `>`."""
    chat = [Message("assistant" if turn[0] == ">" else "user", turn.lstrip(">")) for turn in turns]
    groups = [limit.value for limit in tokenizer.state(chat).limits if limit.operator == "lacks"]
    return sorted("+".join(sorted(tokenizer.catalogue.names[node] for node in group)) for group in groups)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I hated Titanic", ["Titanic"]),
        ("I loved Alien, but nothing too scary", ["scary"]),
        ("no horror, war or westerns please", ["horror", "war", "westerns"]),
        ("anything but Adam Sandler", ["Adam Sandler"]),
        ("I'm not a huge fan of musicals but I like comedies", ["musicals"]),
        ("I don't want to watch anything like Jaws", ["Jaws"]),
        ("I didn't like Jaws. Alien was great", ["Jaws"]),
        ("I hated Jaws, Alien was great", ["Jaws"]),
        ("Jaws was really boring and Alien wasn't good", ["Jaws", "Alien"]),
        ("a comedy, not a drama", ["drama"]),
        ("I like most things except romance", ["romance"]),
        ("No, I like horror", []),
        ("no i like horror", []),
        ("I don't hate westerns", []),
        ("I haven't seen Jaws", []),
        ("I have seen Alien but not Jaws", []),
        ("Jaws was not bad", []),
        ("why not a comedy?", []),
        ("I can't wait for Dune", []),
    ],
)
def test_english_dislikes(tokenizer, text, expected):
    assert disliked(tokenizer, text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("我不喜欢恐怖片，喜欢喜剧", ["恐怖"]),
        ("不要恐怖或喜剧", ["恐怖", "喜剧"]),
        ("泰坦尼克号很难看", ["泰坦尼克号"]),
        ("泰坦尼克号不错", []),
        ("特别喜欢喜剧", []),
        ("除了恐怖片都可以", ["恐怖"]),
        ("恐怖片我不喜欢", ["恐怖"]),
    ],
)
def test_chinese_dislikes(text, expected):
    catalogue = Catalogue.from_triples([Item("1", "泰坦尼克号")], [(0, "topic", "恐怖"), (0, "topic", "喜剧")])
    assert disliked(TSCRTokenizer(catalogue, starting_lexicon(catalogue)), text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "no more horror",
        "Please don't recommend any horror movies",
        "I don't think I want horror",
        "I'd rather not watch anything scary",
        "anything goes as long as it's not horror",
        "something that isn't scary",
        "I'm open to any genre but horror",
        "anything but horror is fine",
        "I like everything, except for horror",
        "Other than horror, anything goes",
        "horror is not my thing",
        "horror movies give me nightmares",
        "Horror? No thanks.",
        "horror, not so much",
        "I like comedy but horror I can't stand",
        "I used to love horror, but not anymore",
        "Alien was too scary for me",
        "no horror, comedy please",
        "No horror. Comedy is fine",
        "stop suggesting horror",
        "a non-horror movie",
        "I don't like horror like Alien",
        "no gory horror",
        "no horror - comedy instead",
        "no horor",
        "NO HORROR",
        "my wife hates horror",
        "I'm not really a horror person",
        "a comedy without any horror",
        "too scary",
        "I don't like it when a movie is scary",
        "no horror, something for kids",
        "no horror, a comedy",
        "I don&#39;t like horror",
        "no&nbsp;horror",
        "a comedy that isn't scary",
    ],
)
def test_ways_to_rule_a_genre_out(tokenizer, text):
    assert ruled_out(tokenizer, text) == ["horror"]


@pytest.mark.parametrize(
    "text",
    [
        "I don't mind horror",
        "nothing but horror",
        "I don't watch anything except horror",
        "nothing beats horror",
        "I want horror so bad",
        "I wouldn't say no to horror",
        "it wasn't scary at all",
        "Jaws was not funny",
        "that's not a comedy",
        "it doesn't have to be horror",
        "I hated that comedy",
        "I didn't like Will Ferrell in Step Brothers",
        "I love horror, but nothing too scary",
        "I used to hate horror but now I love it",
        "the action was terrible",
        "I have never seen a western",
        "I like everything but horror is my favorite",
        "Besides comedy, I like action",
        "I can't get enough of horror",
    ],
)
def test_talk_that_rules_nothing_out(tokenizer, text):
    assert ruled_out(tokenizer, text) == []


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        (["no horror", "actually, horror is fine"], []),
        (["no horror", "ok, give me something scary"], []),
        (["no horror", "I changed my mind about horror"], []),
        (["I want horror", "I changed my mind, no horror"], ["horror"]),
        (["no horror", ">How about a horror?", "is it scary?"], ["horror"]),
        (["no horror", "that is a horror movie"], ["horror"]),
        ([">Do you like horror?", "No, not really"], ["horror"]),
        ([">Have you seen any westerns?", "No"], []),
        (["no horror", ">How about horror after all?", "sure"], []),
        ([">I hate horror", "hello"], []),
        (["I want a comedy but no rom-coms"], ["comedy+romance"]),
        (["no comedies with Adam Sandler"], ["Adam Sandler+comedy"]),
        (["horror and westerns are not for me"], ["horror", "western"]),
        (["Adam Sandler is not funny"], ["Adam Sandler"]),
        (["anything, as long as Adam Sandler isn't in it"], ["Adam Sandler"]),
        (["anyone but Sandler"], ["Adam Sandler"]),
    ],
)
def test_the_users_last_word_stands(tokenizer, turns, expected):
    assert ruled_out(tokenizer, *turns) == expected

import pytest

from datasets_scripts.chats import dislike_cues
from modeling_tscr import Graph, Item, Lexicon
from modeling_tscr.linker import Linker
from modeling_tscr.polarity import Polarity


def disliked(linker, text):
    links = linker.link(text)
    assert links
    verdicts = Polarity(dislike_cues()).dislikes(text, links)
    return [text[link.start : link.end] for link, verdict in zip(links, verdicts, strict=True) if verdict]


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
    assert disliked(tokenizer.linker, text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("我不喜欢恐怖片，喜欢喜剧", ["恐怖"]),
        ("不要恐怖或喜剧", ["恐怖", "喜剧"]),
        ("泰坦尼克号很难看", ["泰坦尼克号"]),
        ("泰坦尼克号不错", []),
    ],
)
def test_chinese_dislikes(text, expected):
    graph = Graph.from_triples(1, [(0, "topic", "恐怖"), (0, "topic", "喜剧")])
    assert disliked(Linker((Item("1", "泰坦尼克号"),), graph, Lexicon()), text) == expected

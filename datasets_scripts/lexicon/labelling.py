"""The messages that teach the linker: those whose items are known, or else those whose capitals show them."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from datasets_scripts.corpus import Turn
from datasets_scripts.privacy import LEAST_FOR_WORDS
from modeling_tscr.catalogue_names import Rarity
from modeling_tscr.parsing_linker import Linker, is_quoted
from modeling_tscr.parsing_messages import Message
from modeling_tscr.parsing_title_odds import SURE, shape_odds
from modeling_tscr.parsing_words import UNSPACED, Passage, phrase_of

from .title_use import LabelledText

# Undoubted titles that a careful speaker sets off, for each that they type plain.
_CAREFUL = 9
# How many times oftener than its capitals predict a phrase is typed plain, before it is taken for plain words.
_OVERUSED = 4


class _Title(NamedTuple):
    """A linked item. It is `set_off` by capitals or quotes, and `undoubted` if its words never meet by chance."""

    node: int
    set_off: bool
    undoubted: bool


def labelled_texts(dialogues: list[list[Turn]], linker: Linker) -> Iterator[LabelledText]:
    """Messages whose items are known: by their labels, or by `@id` markers where most dialogues use those."""
    marked = sum(
        any(labels is None and any(linker.markers(message.content)) for message, labels in turns) for turns in dialogues
    )
    for dialogue, turns in _numbered(dialogues):
        for message, labels in turns:
            if labels is not None:
                yield LabelledText(dialogue, message.content, {linker.catalogue.node_of[id_] for id_ in labels})
            elif 2 * marked > len(dialogues):
                yield LabelledText(dialogue, message.content, {node for node, _, _ in linker.markers(message.content)})


def labelled_by_capitals(
    dialogues: list[list[Turn]], linker: Linker, most_messages: int
) -> tuple[list[LabelledText], list[LabelledText]]:
    """Labels for the newest messages of a log that has none, and those of them that can teach the odds.

    A speaker who sets nearly all titles off shows that the same words, typed plain, are no title. With any
    other speaker, that shows only for a phrase that they type plain far more often than they do other titles.
    """
    said = [(dialogue, turn.message) for dialogue, turns in _numbered(dialogues) for turn in turns][-most_messages:]
    found = [list(_titles(message.content, linker)) for _, message in said]
    uses = Counter((message.role, title) for (_, message), titles in zip(said, found, strict=True) for title in titles)
    sure: Counter[tuple[str, bool]] = Counter()
    for (role, title), count in uses.items():
        sure[role, title.set_off] += count * title.undoubted

    def is_plain_words(role: str, title: _Title) -> bool:
        if title.set_off or title.undoubted:
            return False
        expected = (uses[role, title._replace(set_off=True)] + 1) * (sure[role, False] + 1) / (sure[role, True] + 1)
        return role in careful or uses[role, title] > LEAST_FOR_WORDS + _OVERUSED * expected

    careful = {role for role, _ in sure if sure[role, True] > _CAREFUL * (sure[role, False] + 1)}
    texts, teaching = [], []
    for (dialogue, (role, text, *_)), titles in zip(said, found, strict=True):
        plain = [is_plain_words(role, title) for title in titles]
        texts.append(LabelledText(dialogue, text, {x.node for x, no in zip(titles, plain, strict=True) if not no}))
        if role in careful or any(plain):
            teaching.append(texts[-1])
    return texts, teaching


def whole_dialogues(dialogues: list[list[Turn]], texts: list[LabelledText]) -> list[LabelledText]:
    """Each dialogue that one of `texts` is from, as one text with all the items that they give it."""
    items: dict[int, set[int]] = {}
    for text in texts:
        items.setdefault(text.dialogue, set()).update(text.items)
    return [
        LabelledText(number, " ".join(turn.message.content for turn in turns), items[number])
        for number, turns in dict(_numbered(dialogues)).items()
        if number in items
    ]


def _titles(text: str, linker: Linker) -> Iterator[_Title]:
    for node, start, end, _, _ in linker.link(Passage(text)):
        if linker.catalogue.is_item(node) and start is not None and end is not None:
            typed = text[start:end]
            name = linker.names.get(phrase_of(typed))
            set_off = not (typed.islower() or UNSPACED.match(typed)) or is_quoted(text, start, end)
            yield _Title(node, set_off, name is None or name.rarity == Rarity.RARE or shape_odds(name) >= SURE)


def _numbered(dialogues: list[list[Turn]]) -> Iterator[tuple[int, list[Turn]]]:
    """Each dialogue with a number that its copies share."""
    numbers: dict[tuple[Message, ...], int] = {}
    return ((numbers.setdefault(tuple(x.message for x in turns), len(numbers)), turns) for turns in dialogues)

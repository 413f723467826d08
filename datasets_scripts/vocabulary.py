"""Builds a corpus's tokenizer from its training dialogues: ordinary words, the odds of titles, and popularity."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from modeling_tscr import Lexicon, TSCRTokenizer
from modeling_tscr.catalogue import Catalogue
from modeling_tscr.linker import Linker, is_quoted
from modeling_tscr.names import Rarity
from modeling_tscr.title_odds import SURE, shape_odds
from modeling_tscr.words import UNSPACED, WORD, Passage, fold, phrase_of

from .attribute_use import with_plain_attributes
from .corpus import LEAST_DIALOGUES, Corpus, Turn, iter_dialogues
from .languages import starting_lexicon
from .title_use import LabelledText, learn_odds

_LEAST_DESCRIPTIONS = 2
# Undoubted titles that a speaker sets off, for each that they type plain.
_CAREFUL = 9


def fit_tokenizer(
    corpus: Corpus, max_length: int = 100, start: Lexicon | None = None, most_messages: int = 200_000
) -> TSCRTokenizer:
    """The tokenizer for a corpus. Only totals over its `train` split are kept.

    Args:
        start: What another corpus has taught about words, to go on from.
        most_messages: The newest so many teach the odds.
    """
    dialogues, start = list(iter_dialogues(corpus.dialogues["train"])), start or Lexicon()
    lexicon = starting_lexicon(corpus.graph)
    ordinary = sorted({*_ordinary_words(dialogues, corpus.catalogue), *start.ordinary})
    lexicon = replace(lexicon, ordinary=ordinary, odds={**lexicon.odds, **start.odds})
    linker = Linker(corpus.catalogue, corpus.graph, lexicon)
    texts = teaching = list(_labelled_texts(dialogues, linker))
    if not texts:
        texts, teaching = _labelled_by_capitals(dialogues, linker, most_messages)
    mentions = Counter(node for text in texts for node in text.items)
    lexicon = replace(
        lexicon,
        synonyms=with_plain_attributes(corpus.graph, linker.names, lexicon.synonyms, texts[-most_messages:]),
        odds=learn_odds(teaching[-most_messages:], linker),
        popularity={item.id: mentions[node] for node, item in enumerate(corpus.catalogue) if node in mentions},
    )
    return TSCRTokenizer(corpus.catalogue, corpus.graph, lexicon, model_max_length=max_length)


def _ordinary_words(dialogues: list[list[Turn]], catalogue: Catalogue) -> list[str]:
    """The words that many dialogues, or several descriptions, write in lower case more often than not."""
    said = {"\n".join(turn.message.content for turn in turns) for turns in dialogues}
    ordinary = set()
    for texts, least in ((said, LEAST_DIALOGUES), ({item.description for item in catalogue}, _LEAST_DESCRIPTIONS)):
        counts = Counter(word for text in texts for word in set(WORD.findall(text)))
        ordinary |= {
            fold(word)
            for word, count in counts.items()
            if count >= max(least, counts[word.capitalize()]) and word.islower() and not UNSPACED.match(word)
        }
    return sorted(ordinary)


def _labelled_texts(dialogues: list[list[Turn]], linker: Linker) -> Iterator[LabelledText]:
    """Messages whose items are known: by their labels, or by `@id` markers where most dialogues use those."""
    marked = sum(
        any(labels is None and any(linker.markers(message.content)) for message, labels in turns) for turns in dialogues
    )
    for dialogue, turns in _numbered(dialogues):
        for message, labels in turns:
            if labels is not None:
                yield LabelledText(dialogue, message.content, {linker.item_nodes[id_] for id_ in labels})
            elif 2 * marked > len(dialogues):
                yield LabelledText(dialogue, message.content, {node for node, _, _ in linker.markers(message.content)})


def _labelled_by_capitals(
    dialogues: list[list[Turn]], linker: Linker, most_messages: int
) -> tuple[list[LabelledText], list[LabelledText]]:
    """Labels for a log that has none, and those of them that can teach the odds.

    A speaker who sets nearly all titles off by capitals or quotes shows that the same words, typed plain, are no title.
    """
    texts: dict[str, list[LabelledText]] = defaultdict(list)
    sure: Counter[tuple[str, bool]] = Counter()
    said = [(dialogue, turn.message) for dialogue, turns in _numbered(dialogues) for turn in turns]
    for dialogue, (role, text, _) in said[-most_messages:]:
        items = set()
        for node, start, end, _, _ in linker.link(Passage(text)):
            if node < len(linker.years) and start is not None and end is not None:
                name, typed = linker.names.get(phrase_of(text[start:end])), text[start:end]
                set_off = not (typed.islower() or UNSPACED.match(typed)) or is_quoted(text, start, end)
                undoubted = name is None or name.rarity == Rarity.RARE or shape_odds(name) >= SURE
                sure[role, set_off] += undoubted
                if set_off or undoubted:
                    items.add(node)
        texts[role].append(LabelledText(dialogue, text, items))
    careful = [role for role in texts if sure[role, True] > _CAREFUL * (sure[role, False] + 1)]
    return [text for said in texts.values() for text in said], [text for role in careful for text in texts[role]]


def _numbered(dialogues: list[list[Turn]]) -> Iterator[tuple[int, list[Turn]]]:
    """Each dialogue with a number that its copies share."""
    numbers: dict[tuple[str, ...], int] = {}
    return ((numbers.setdefault(tuple(x.message.content for x in turns), len(numbers)), turns) for turns in dialogues)

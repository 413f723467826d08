"""Builds a corpus's tokenizer from its training dialogues: ordinary words, the odds of titles, and popularity."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from modeling_tscr import TSCRTokenizer
from modeling_tscr.catalogue import Catalogue
from modeling_tscr.linker import Linker
from modeling_tscr.words import UNSPACED, WORD, Passage, fold

from .corpus import LEAST_DIALOGUES, Corpus, Turn, iter_dialogues
from .languages import starting_lexicon
from .title_use import LabelledText, learn_odds

_LEAST_DESCRIPTIONS = 2


def fit_tokenizer(corpus: Corpus, max_length: int = 100) -> TSCRTokenizer:
    """The tokenizer for a corpus. Only totals over its `train` split are kept."""
    dialogues = list(iter_dialogues(corpus.dialogues["train"]))
    lexicon = replace(starting_lexicon(corpus.graph), ordinary=_ordinary_words(dialogues, corpus.catalogue))
    linker = Linker(corpus.catalogue, corpus.graph, lexicon)
    texts = list(_labelled_texts(dialogues, linker))
    mentions = Counter(node for text in texts for node in text.items)
    if not texts:
        said = (Passage(turn.message.content) for turns in dialogues for turn in turns)
        mentions.update(link.node for passage in said for link in linker.link(passage))
    popularity = {item.id: mentions[node] for node, item in enumerate(corpus.catalogue) if node in mentions}
    lexicon = replace(lexicon, odds=learn_odds(texts, linker), popularity=popularity)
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
    copies: dict[tuple[str, ...], int] = {}
    for turns in dialogues:
        dialogue = copies.setdefault(tuple(turn.message.content for turn in turns), len(copies))
        for message, labels in turns:
            if labels is not None:
                yield LabelledText(dialogue, message.content, {linker.item_nodes[id_] for id_ in labels})
            elif 2 * marked > len(dialogues):
                yield LabelledText(dialogue, message.content, {node for node, _, _ in linker.markers(message.content)})

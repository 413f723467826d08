"""Builds a corpus's tokenizer, learning from the training dialogues which titles are also plain phrases."""

import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from importlib.resources import files

from modeling_tscr import Graph, Lexicon, TSCRTokenizer
from modeling_tscr.lexicon import Emphasis, Name
from modeling_tscr.linker import Linker
from modeling_tscr.words import phrase_of

from .corpus import Corpus, Turn, iter_dialogues

# A shortened title is typed for only some of its item's mentions.
_SHORTENED_SHARE = 0.25
# This many mentions show that a phrase of everyday words ("Get Out") is a title all the same.
_ENOUGH_MENTIONS = 10


def fit_tokenizer(corpus: Corpus, max_length: int = 100) -> TSCRTokenizer:
    """The tokenizer for a corpus. Only totals over its `train` split are kept."""
    lexicon = _english(corpus.graph)
    linker = Linker(corpus.catalogue, corpus.graph, lexicon)
    mentions: Counter[int] = Counter()
    plain: dict[str, Counter[Emphasis]] = defaultdict(Counter)
    for text, nodes in _labelled_texts(list(iter_dialogues(corpus.dialogues["train"])), linker):
        mentions.update(nodes)
        covered = 0
        for start, occurrences in linker.scan(text):
            # A phrase inside a longer name that links anyway says nothing about the phrase on its own.
            for name, _, end, emphasis in occurrences if start >= covered else ():
                if name.items and not nodes.intersection(name.items):
                    plain[name.phrase][emphasis] += 1
                if " " in name.phrase and not name.item_needs:
                    covered = end
                    break

    emphasis_needed = {}
    for phrase, name in linker.names.items():
        if name.items and (needs := _needs(name, mentions, plain[phrase])) != name.item_needs:
            emphasis_needed[phrase] = int(needs)
    popularity = {corpus.catalogue[node].id: count for node, count in sorted(mentions.items())}
    lexicon = replace(lexicon, emphasis=emphasis_needed, popularity=popularity)
    return TSCRTokenizer(corpus.catalogue, corpus.graph, lexicon, model_max_length=max_length)


def _needs(name: Name, mentions: Counter[int], plain: Counter[Emphasis]) -> Emphasis:
    """The least emphasis at which a phrase is more often a title than not."""
    as_title = sum(mentions[node] for node in name.items) * (_SHORTENED_SHARE if name.shortened else 1)
    words = name.phrase.count(" ") + 1
    # Unless they are everyday words, each further one makes an unlabelled use likelier to be an unmarked title.
    odds = (as_title + 1) * (1 if name.item_needs else 3 ** (words - 1))
    learned = next((level for level in Emphasis if plain[level] <= odds), Emphasis.QUOTES)
    if learned == Emphasis.NONE and plain[Emphasis.CAPITALS] > odds:
        learned = Emphasis.QUOTES
    trusted = as_title >= _ENOUGH_MENTIONS and (words > 1 or name.shortened) and not name.entities
    return learned if trusted else max(learned, name.item_needs)


def _labelled_texts(dialogues: list[list[Turn]], linker: Linker) -> Iterator[tuple[str, set[int]]]:
    """Messages whose items are known: by their labels, or by `@id` markers where most dialogues use those."""

    def markers(text: str) -> set[int]:
        found = (linker.marker(text, offset) for offset, letter in enumerate(text) if letter == "@")
        return {node for marker in found if marker for node in marker[0]}

    marked = sum(
        any(labels is None and "@" in message.content and markers(message.content) for message, labels in turns)
        for turns in dialogues
    )
    for turns in dialogues:
        for message, labels in turns:
            if labels is not None:
                yield message.content, {linker.item_nodes[id_] for id_ in labels}
            elif 2 * marked > len(dialogues):
                yield message.content, markers(message.content)


def _english(graph: Graph) -> Lexicon:
    facts = tomllib.loads(files(__package__).joinpath("english.toml").read_text(encoding="utf-8"))
    links: Counter[str] = Counter()
    for node, count in Counter(graph.item_facts()[:, ::2].ravel().tolist()).items():
        if node >= graph.num_items:
            links[phrase_of(graph.entities[node - graph.num_items])] += count
    synonyms: dict[str, list[str]] = {}
    for group in facts["alike"]:
        counts = {word: links[phrase_of(word)] for word in group}
        meaning = max(counts, key=counts.__getitem__)
        if counts[meaning]:
            # A word keeps a meaning of its own where the catalogue makes real use of it, and not for a stray edge.
            synonyms |= {word: [word if 10 * count > counts[meaning] else meaning] for word, count in counts.items()}
    for word, parts in facts["blends"].items():
        if all(part in synonyms for part in parts):
            synonyms[word] = [synonyms[part][0] for part in parts]
    return Lexicon(articles=facts["articles"], everyday=facts["everyday"].split(), synonyms=synonyms)

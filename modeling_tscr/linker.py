"""Finds the items and entities that a message mentions, in one pass from left to right."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from .catalogue import Catalogue, Graph
from .lexicon import Emphasis, Lexicon, Name, collect_names
from .words import CLAUSE_BREAK, WORD, fold, split_qualifier

_YEAR = re.compile(r"[^\S\n]{0,3}(?:[(（\[] ?(\d{4}) ?[)）\]]|(?:(?:from|in) )?(\d{4})\b)")
_OPENING_QUOTE = ('"', "“", "‘", "'", "«", "《", "「", "『", "*", "&quot;")
_CLOSING_QUOTE = re.compile(r"""[.,!?]?(?:["”’'»》」』*]|&quot;)(?![A-Za-z])""")
_SENTENCE_BREAK = re.compile(r"[.!?\n]")
_CONTRACTION = re.compile(r"['’]([A-Za-z]+)")
_ADDRESS = re.compile(r"(?<=[A-Za-z0-9])@[\w-]{1,63}\.[a-z]{2}")
_END = ""


class Link(NamedTuple):
    """A node, and where the text names it. A listed item that the text does not name has no span."""

    node: int
    start: int | None
    end: int | None


class Occurrence(NamedTuple):
    """A known phrase in a text, before it is decided whether it is used as a name."""

    name: Name
    start: int
    end: int
    emphasis: Emphasis


class Linker:
    """Links `@id` markers, titles and entity names. At each word, the longest acceptable name wins."""

    def __init__(self, catalogue: Catalogue, graph: Graph, lexicon: Lexicon) -> None:
        self.item_nodes = {item.id: node for node, item in enumerate(catalogue)}
        self.names = collect_names(catalogue, graph, lexicon)
        self._years = [split_qualifier(item.title)[1] for item in catalogue]
        self._longest_id = max(map(len, self.item_nodes), default=0)
        self._trie: dict[str, Any] = {"@": {}}
        for phrase, name in self.names.items():
            branch = self._trie
            for word in phrase.split():
                branch = branch.setdefault(word, {})
            branch[_END] = name

    def link(self, text: str, listed: Sequence[int] | None = None) -> list[Link]:
        """The links of one message, in the order spoken.

        With `listed`, its items are exactly those nodes; the ones that the text does not name come last.
        """
        allowed = None if listed is None else dict.fromkeys(listed)
        links: list[Link] = []
        resume = 0
        for start, occurrences in self.scan(text):
            if start < resume:
                continue
            found = self.marker(text, start, allowed) or self._first_name(text, occurrences, allowed)
            if found:
                nodes, resume = found
                links += [Link(node, start, resume) for node in nodes]
        if allowed:
            named = {link.node for link in links}
            links += [Link(node, None, None) for node in allowed if node not in named]
        return links

    def scan(self, text: str) -> Iterator[tuple[int, list[Occurrence]]]:
        """Each offset where a marker or known phrase may start, with the phrases there, longest first."""
        words = list(map(fold, WORD.findall(text)))
        spans: list[tuple[int, int]] = []
        count, trie = len(words), self._trie
        for first, word in enumerate(words):
            branch, last = trie.get(word), first
            occurrences: list[Occurrence] = []
            while branch is not None:
                if _END in branch:
                    spans = spans or [match.span() for match in WORD.finditer(text)]
                    name, start, end = branch[_END], spans[first][0], spans[last][1]
                    if last == first or name.punctuated or not CLAUSE_BREAK.search(text, start, end):
                        occurrences.insert(0, Occurrence(name, start, end, _emphasis(text, spans, first, last)))
                last += 1
                branch = branch.get(words[last]) if last < count else None
            if occurrences or word == "@":
                spans = spans or [match.span() for match in WORD.finditer(text)]
                yield spans[first][0], occurrences

    def marker(self, text: str, start: int, allowed: Collection[int] | None = None) -> tuple[Sequence[int], int] | None:
        """The item, if allowed, and the end of the longest id after an `@` that ends where a word does."""
        if text[start] != "@" or _ADDRESS.match(text, start):
            return None
        for end in range(min(len(text), start + 1 + self._longest_id), start + 1, -1):
            node = self.item_nodes.get(text[start + 1 : end])
            if node is not None and not _inside_word(text, end):
                return ([node] if allowed is None or node in allowed else []), end
        return None

    def _first_name(
        self, text: str, occurrences: list[Occurrence], allowed: Collection[int] | None
    ) -> tuple[Sequence[int], int] | None:
        for name, _, end, emphasis in occurrences:
            # "Sandler's" still names Sandler, but "It's" and "Don't" name nothing.
            contraction = _CONTRACTION.match(text, end)
            if contraction and (contraction[1] != "s" or (name.item_needs and not name.entities)):
                continue
            items = name.items if allowed is None else [node for node in name.items if node in allowed]
            if items:
                year = _YEAR.match(text, end)
                dated = [node for node in items if self._years[node] == (year[1] or year[2])] if year else []
                if year and dated:
                    return dated[:1], year.end()
                if allowed is not None or emphasis >= name.item_needs:
                    return items[:1], year.end() if year and year[1] else end
            if name.entities and emphasis >= name.entity_needs:
                return name.entities, end
        return None


def _inside_word(text: str, offset: int) -> bool:
    word = WORD.match(text, offset - 1, offset + 1)
    return word is not None and word.end() > offset


def _emphasis(text: str, spans: list[tuple[int, int]], first: int, last: int) -> Emphasis:
    """Quotes, or capitals that neither the start of a sentence, "I" nor shouting accounts for."""
    start, end = spans[first][0], spans[last][1]
    if text.endswith(_OPENING_QUOTE, 0, start) and _CLOSING_QUOTE.match(text, end):
        return Emphasis.QUOTES
    if not text[start].isupper() or text[max(0, start - 20) : end + 20].isupper():
        return Emphasis.NONE
    opens_sentence = first == 0 or _SENTENCE_BREAK.search(text, spans[first - 1][1], start)
    words = [text[left:right] for left, right in spans[first + bool(opens_sentence) : last + 1]]
    return Emphasis.CAPITALS if any(word[0].isupper() and word != "I" for word in words) else Emphasis.NONE

"""Tells which words of a request the catalogue knows nothing of, and whether anything is left to go by."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from .catalogue_names import Rarity
from .catalogue_roles import MAKER_OF_WORKS, named
from .parsing_limits import THING
from .parsing_line import Token, overlaps
from .parsing_patterns_requests import (
    AFTER_THING,
    BEFORE_THING,
    IN_NAME,
    NAMING,
    NEED,
    OPEN_QUESTION,
    PROBLEM,
    STATEMENT,
    TASK,
    VAGUE,
)
from .parsing_patterns_talk import FILLERS, FOR, REQUEST, TOPIC
from .parsing_state import ChatState
from .parsing_words import MARKS, UNSPACED, Span, phrase_of
from .pipeline_edition import Edition
from .pipeline_nearness import Nearness, nearness

_MOST_WORDS, _MOST_HOLDERS = 12, 20


class Relevance(NamedTuple):
    """What a message has that the catalogue lacks.

    Attributes:
        names: The titles and names, as typed.
        words: The other words that nothing in the catalogue has.
        is_understood: Something is left to go by, or the message asks for nothing in particular.
    """

    names: Sequence[str] = ()
    words: Sequence[str] = ()
    is_understood: bool = True


class Judge:
    """Judges the user's message with the number `index`."""

    def __init__(self, index: int, state: ChatState, edition: Edition) -> None:
        assert state.talk
        self._state, self._edition, self._tokenizer = state, edition, edition.tokenizer
        self._talk, self._line, self._text = state.talk, state.talk.line, state.passages[index].text
        self._indexes, self._terms = self._tokenizer.reader.indexes, getattr(self._tokenizer, "term_index", {})
        limits = [x.span for x in state.limits if x.message == index and x.column != THING]
        if state.thing and state.thing.message == index:  # of "velvet couch", only "couch" has been read
            start, end = state.thing.span
            pieces = self._indexes.vocabulary.pieces(self._text[start:end])
            limits += [(start + x.start, start + x.end) for x in pieces if x.senses] or [(start, end)]
        spent = state.spent.get(index, ())
        self._has_thing = bool(state.thing and state.thing.message == index)
        self._loose = [x for x in state.limits if x.message == index and x.operator == "within"]
        # "Why are you showing me horror?" is a complaint, which calls for another list.
        complains = any(each.disliked for each in state.messages[index])
        self._is_firm = (
            state.talk.goes_on
            or complains
            or any(x.message == index and x.operator not in ("has", "lacks", "within") for x in state.limits)
        )
        read = [*((x.link.start or 0, x.link.end or 0) for x in state.messages[index]), *limits, *spent]
        read += [span for at, span in state.unread if at == index]
        fillers = {token[1:] for token in self._line if token.word in FILLERS}
        self._has_read = state.talk.goes_on or not fillers.issuperset(read)
        self._free = [x for x in self._line if x.word not in (*MARKS, "#") and not overlaps(x[1:], read)]

    def relevance(self, answers: bool) -> Relevance:
        """If the message `answers` a question, a bare "no" will do."""
        line, names = self._line, list(self._names())
        asks = line.has(REQUEST) or (line.has(NEED) and not line.has(TASK))
        words = [x for x in self._free if self._tells(x.word) and not overlaps(x[1:], names)][-_MOST_WORDS:]
        if not (asks or self._is_firm or self._has_thing or names) and self._is_other_talk(words):
            return Relevance(is_understood=False)
        unknown = [token for token in words if not self._is_known(token.word)]
        near = dict(zip(unknown, nearness([token.word for token in unknown], self._edition), strict=True))
        far = [token for token in unknown if near[token] == Nearness.FAR]
        # A story may be about anything, while a shop sells only what it lists.
        head = self._head() if self._sells_things() and not self._has_thing else None
        is_missing = head is not None and near.get(head, Nearness.SUBJECT) != Nearness.SUBJECT
        # Another word for some item will do, unless an earlier kind of thing would answer in its place.
        is_missing &= head is None or near.get(head) != Nearness.SAME or bool(self._state.thing)
        lacked = [x for x in unknown if (x == head and near[x] != Nearness.SUBJECT) or (x in far and self._is_rare(x))]
        if self._has_read and not (names and line.has(OPEN_QUESTION) and not asks):
            is_understood = True
        elif is_missing or (names and not TOPIC.search(line.text)):
            is_understood, lacked = False, [token for token in unknown if token == head]
        else:
            is_understood = len(far) < len(words) or (asks and not names) or (answers and bool(line) and not far)
        return Relevance([self._text[a:b] for a, b in names], [self._text[a:b] for _, a, b in lacked], is_understood)

    def _is_other_talk(self, words: Sequence[Token]) -> bool:
        """Whether a message that has no words of request is a question or a statement about something else."""
        line, is_shop = self._line, self._tokenizer.catalogue.is_shop
        if is_shop and words and any(self._is_known(token.word) for token in words) and line.has(PROBLEM):
            return False  # "how do I store my shoes?"
        if line.has(OPEN_QUESTION):
            return bool(words) or not self._has_read or bool(self._loose)
        has_column = any(self._is_column(token.word) for token in words)
        return line.has(STATEMENT) and not (
            self._has_read or has_column or line.has(FOR) or self._state.request.refused
        )

    def _sells_things(self) -> bool:
        catalogue = self._tokenizer.catalogue
        return catalogue.is_shop and not named(MAKER_OF_WORKS, catalogue.columns)

    def _head(self) -> Token | None:
        """The word for what is wanted, as "kayak" is in "a small kayak for two"."""
        for start in (0, *(found.places.stop for found in self._line.find(BEFORE_THING))):
            rest = self._line[start:]
            if run := list(takewhile(lambda x: x.word not in MARKS and (self._tells(x.word) or x.word in VAGUE), rest)):
                is_whole = AFTER_THING.match(self._line.after(start + len(run))) and self._is_rare(run[-1])
                return run[-1] if is_whole or self._line.word(start - 1) in ("a", "an") else None
        return None

    def _tells(self, word: str) -> bool:
        if not (facts := self._indexes.lexicon.requests):
            return self._indexes.linker.names.rarity(word) > Rarity.EVERYDAY
        is_small = word in self._indexes.terms.function or word in facts["generic"] or word in facts["verbs"]
        return not (is_small or word in VAGUE or word.isdigit())

    def _is_rare(self, token: Token) -> bool:
        return self._indexes.linker.names.rarity(token.word) == Rarity.RARE

    def _is_taught(self, word: str) -> bool:
        """Whether chats have taught the model what a word asks for."""
        return word in getattr(self._tokenizer, "word_index", ()) and self._tokenizer.read_chats

    def _is_known(self, word: str) -> bool:
        request = self._state.request
        said = [x for x in (*request.newest.words, *request.refused) if x.folded == word]
        # A word that is no part of the request was read in another way, as those of "cheer me up" are.
        is_listed = not said or any(term.removeprefix("-") in self._terms for x in said for term in x.terms)
        return self._is_taught(word) or self._is_column(word) or (bool(self._terms) and is_listed)

    def _is_column(self, word: str) -> bool:
        return any({word, f"{word}s"}.intersection(naming.words) for naming in self._indexes.facets.namings.values())

    def _is_strange(self, token: Token) -> bool:
        is_listed = bool(self._terms) and self._indexes.terms.stem(token.word) in self._terms
        return self._tells(token.word) and not (is_listed or self._is_taught(token.word) or UNSPACED.match(token.word))

    def _names(self) -> Iterator[Span]:
        """The stretches that are used as names, but link to nothing: "I loved Oppenheimer", "anything by Dyson"."""
        done = 0
        for match, places, _ in self._line.find(NAMING):
            run = [] if places.start < done else self._run(places.stop, is_title=bool(match["title"]))
            is_sure = bool(match["title"]) or (len(run) > 1 and not self._tokenizer.catalogue.is_shop)
            is_name = any(self._tells(token.word) and (is_sure or self._is_strange(token)) for token in run)
            words = [token.word for token in run if self._tells(token.word)]
            if is_name and not self._is_part_of_name(words, is_work=bool(match["title"] and not match["person"])):
                done = places.stop + len(run)
                yield run[0].start, run[-1].end

    def _is_part_of_name(self, words: Sequence[str], is_work: bool) -> bool:
        """Whether the name of an item or of one of its values has some words, as "Jane Austen" has "Austen".

        Where they are more likely a work's title, a name that several people share is not taken for theirs.
        """
        if not (term := self._terms and self._terms.get(self._indexes.terms.stem(words[-1]))):
            return False
        catalogue, holders = (
            self._tokenizer.catalogue,
            self._edition.model.matcher.holders(term)[:_MOST_HOLDERS].tolist(),
        )
        nodes = {node for item in holders for node in (item, *catalogue.graph.neighbours(item).tolist())}
        found = [node for node in nodes if set(phrase_of(catalogue.names[node]).split()).issuperset(words)]
        return any(map(catalogue.is_item, found)) or len(found) == 1 or (bool(found) and not is_work)

    def _run(self, first: int, is_title: bool) -> list[Token]:
        """The words from some place on that have capitals. Where a title is sure to follow, strange words count too."""

        def counts(token: Token) -> bool:
            has_capital = self._text[token.start].isupper() and token.word != "i" and not self._text.isupper()
            return has_capital or (is_title and self._is_strange(token))

        free, run = set(self._free), list[Token]()
        for token, following in pairwise([*self._line[first:], Token(".", 0, 0)]):
            is_inside = (token.word in IN_NAME and following in free and counts(following)) or (
                run and token.word.isdigit()
            )
            if token not in free or not (counts(token) or is_inside):
                break
            run.append(token)
        return run

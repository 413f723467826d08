"""Reads what a chat asks for in the user's own words, beyond the names that the linker finds."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from .catalogue_names import NameResolver
from .parsing_asking import is_asked_for
from .parsing_indexes import Indexes
from .parsing_linker import Link
from .parsing_messages import Chat
from .parsing_paraphrases import Paraphrase, Paraphrases
from .parsing_polarity import Verdict
from .parsing_terms import KIND
from .parsing_words import MARKS, UNSPACED, WORD, Passage, Span, fold, phrase_of

if TYPE_CHECKING:
    from .parsing_state import ChatState, ParsedMention

_MOST_MESSAGES = 8
_MOST_CHARACTERS = 2000
_MOST_ITEMS = 20
_LACKING = "-"
_REFUSING_CUES = ("hate", "exclusion", "exception")
# What each earlier message counts for, beside the next one, when it is decided how far the chat is a request.
_FADE = 0.6
# The most names that count in one message, so that a long list does not drown the words beside it.
_MOST_NAMES = 2


class Word(NamedTuple):
    """A word that describes something, as typed and as folded. A paraphrase may stand for an `entity` instead."""

    typed: str
    folded: str
    terms: tuple[str, ...]
    entity: int | None = None


@dataclass
class Wish:
    """What some messages ask for."""

    words: list[Word] = field(default_factory=list)
    entities: list[int] = field(default_factory=list)


@dataclass
class Request:
    """What a chat asks for.

    Attributes:
        newest, earlier: The last of the user's messages that describes anything, and those before it.
        message: The number of the `newest`.
        kinds: The terms for the thing itself, as "cover" is in "a cover for my sofa".
        refused: The words that the user does not want.
        asked: The items that the user asks for by name, and so has not had yet.
        said: Each of the user's describing words, with a weight that is less the older it is.
        named, answered: The same weights, summed over the names that the user says, and over the assistant's messages.
        is_by_example: The newest words only go with a liked title, and name no other kind of thing.
    """

    newest: Wish = field(default_factory=Wish)
    earlier: Wish = field(default_factory=Wish)
    message: int = -1
    kinds: list[str] = field(default_factory=list)
    refused: list[Word] = field(default_factory=list)
    asked: list[int] = field(default_factory=list)
    liked: list[int] = field(default_factory=list)
    disliked: list[int] = field(default_factory=list)
    said: list[tuple[str, float]] = field(default_factory=list)
    named: float = 0.0
    answered: float = 0.0
    is_by_example: bool = False


class _Said(NamedTuple):
    wish: Wish
    refused: list[Word]
    asked: list[int]


class RequestReader:
    """Reads requests for one catalogue, whose items have the given `terms`."""

    def __init__(self, indexes: Indexes, terms: Collection[str]) -> None:
        self._indexes, lexicon = indexes, indexes.lexicon
        self._catalogue, self._known, self._facts = indexes.catalogue, terms, lexicon.requests
        self.terms, self._polarity = indexes.terms, indexes.word_polarity
        self._paraphrases = Paraphrases(lexicon.requests)
        generic = (word for word in self._facts["generic"] if KIND + self.terms.stem(word) not in terms)
        self._function = self.terms.function.union(generic, MARKS)
        self._denials = {phrase_of(cue).rpartition(" ")[2] for cue in lexicon.cues.get("negation", ())} & self._function
        refusals = [phrase_of(cue).split() for kind in _REFUSING_CUES for cue in lexicon.cues.get(kind, ())]
        self._refusing, self._long_cues = {words[0] for words in refusals if len(words) == 1}, defaultdict(list)
        for words in filter(lambda words: len(words) > 1, refusals):
            self._long_cues[words[0]].append(words)

    def __reduce__(self) -> tuple[type, tuple[Indexes, Collection[str]]]:
        """A copy starts with an empty cache of stems."""
        return type(self), (self._indexes, self._known)

    def read(self, chats: Sequence[Chat], states: Sequence[ChatState]) -> list[Request]:
        """A message that several chats share is read once."""
        read: Callable[..., _Said] = partial(self._read, states[0].names) if states else self._read
        read = cache(read) if len(states) > 1 else read
        return [self._follow(chat, state, read) for chat, state in zip(chats, states, strict=True)]

    def _follow(self, chat: Chat, state: ChatState, read: Callable[..., _Said]) -> Request:
        """Goes back from the newest message, since what a later message says of a word holds."""
        request, weight = Request(kinds=[KIND + x.head for x in state.thing.value] if state.thing else []), 1.0
        spoken = [index for index in range(state.topic, len(chat)) if index not in state.unheard]
        spoken = spoken[-_MOST_MESSAGES:]
        for place, index in reversed([*enumerate(spoken)]):
            if chat[index].role == "assistant":
                request.answered += weight
            else:
                before, heard = chat[spoken[max(0, place - 1)]], state.messages[index]
                is_reply = before.role == "assistant" and "?" in before.content
                lifted = (x.link[1:3] for x in heard if x.link.node in state.withdrawn and x.link.start is not None)
                spent = (*state.spent.get(index, ()), *lifted)
                said = read(
                    state.passages[index], heard, is_reply, spent, frozenset(x.link.node for x in heard) & state.asked
                )
                self._add(request, said, chat[index].content, index, weight, state)
            weight *= _FADE
        by_user = (heard for message, heard in zip(chat, state.messages, strict=True) if message.role == "user")
        own = {each.link.node for heard in by_user for each in heard}.difference(request.asked, state.withdrawn)
        items = [node for node in state.mentioned if node in own and self._catalogue.is_item(node)]
        request.liked = [node for node in items if node not in state.disliked][-_MOST_ITEMS:]
        request.disliked = [node for node in items if node in state.disliked][-_MOST_ITEMS:]
        return request

    def _add(self, request: Request, said: _Said, text: str, index: int, weight: float, state: ChatState) -> None:
        """Add one of the user's messages to what the later ones ask for."""
        heard, (wish, refused, asked) = state.messages[index], said
        request.asked += [node for node in asked if state.mentioned[node] == index]
        names = [x.link for x in heard if x.link.start is not None and x.link.node not in asked]
        request.named += weight * min(_MOST_NAMES, len(names))
        in_names = {fold(word) for _, start, end, *_ in names for word in WORD.findall(text[start:end])}
        own_words = (word for word in (*wish.words, *refused) if word.folded not in in_names and self._tells(word))
        request.said += [(word.folded, weight) for word in own_words]

        into = request.earlier if request.newest.words else request.newest
        if into is request.newest:
            request.message = index
            gives_example = any(self._catalogue.is_item(x.node) and x.node not in state.disliked for x in names)
            request.is_by_example |= gives_example and not (state.thing and state.thing.message == index)
        taken_back = {word.terms[0] for word in request.refused}
        into.words += [word for word in wish.words if word.terms[0] not in taken_back]
        meant = (word.entity for word in wish.words if word.entity)
        into.entities += [
            node for node in (*wish.entities, *meant) if node not in state.disliked and node not in state.withdrawn
        ]
        wanted = {word.terms[0] for word in (*request.newest.words, *request.earlier.words)}
        request.refused += [word for word in refused if word.terms[0] not in wanted]

    def _read(
        self,
        names: NameResolver,
        whole: Passage,
        heard: Sequence[ParsedMention],
        is_reply: bool,
        spent: Sequence[Span],
        wanted: Collection[int],
    ) -> _Said:
        """`spent` has the stretches that describe nothing, and `wanted` the items that are known to be asked for."""
        text, skipped = whole.text, max(0, len(whole.text) - _MOST_CHARACTERS)
        passage, titles, asked, entities = Passage(text[skipped:]) if skipped else whole, set[int](), [], []
        nameless = (span for span in passage.nameless if passage.text[span[1] - 1] != "%")  # "100% cotton" describes
        passage = passage.without([*((start - skipped, end - skipped) for start, end in spent), *nameless])
        for (node, start, end, _, _), polarity, _ in heard:
            if start is None or end is None or start < skipped:
                continue
            span = passage.span(start - skipped, end - skipped)
            if not self._catalogue.is_item(node):
                is_telling = any(passage.tokens[place] not in self._function for place in span)
                entities += [node] if polarity == "positive" and is_telling else []
            elif (
                polarity != "neutral"
                and text[start] != "@"
                and (start, end) not in spent
                and (node in wanted or is_asked_for(passage, span, is_reply, self.terms))
            ):
                asked += [node] * (polarity == "positive")  # a title that is refused so still describes
            else:
                titles.update(span)
        wish, refused, things = Wish(entities=entities), list[Word](), list[Word]()
        found = (x for x in self._paraphrases.find(passage.tokens, names) if titles.isdisjoint(x.tokens))
        paraphrases = {place: each for each in found for place in each.tokens}
        for run, is_refused in self._runs(passage, titles, paraphrases):
            words = list(self._words(passage, run, paraphrases))
            # "No leather sofa" refuses leather, and leaves a sofa wanted if nothing else is.
            if is_refused and [KIND + word.terms[0] in self._known for word in words[-2:]] == [False, True]:
                things.append(words.pop())
            (refused if is_refused else wish.words).extend(words)
            # "Nut-free" is wanted as a phrase, and refuses the term for nuts.
            refused += [Word("", word.folded, (word.terms[0][1:],)) for word in words if word.terms[0][0] == _LACKING]
        wish.words = wish.words or things
        return _Said(wish, refused, asked)

    def _runs(
        self, passage: Passage, titles: set[int], paraphrases: Collection[int]
    ) -> Iterator[tuple[list[int], bool]]:
        """Each run of describing words, and whether it is refused. It is judged as the mention of an entity is."""
        tokens, facts, may_refuse = passage.tokens, self._facts, self._polarity.may_refuse(passage)
        cues = {
            place + offset
            for place, token in enumerate(tokens if may_refuse else ())
            for words in self._long_cues.get(token, ())
            if tokens[place : place + len(words)] == words
            for offset in range(len(words))
        }

        def describes(place: int) -> bool:
            is_verb = tokens[place] in facts["verbs"] and place > 0 and tokens[place - 1] in facts["subjects"]
            is_year = place - 1 in titles and tokens[place].isdigit()
            is_other = place in titles or place in cues or tokens[place] in self._function or is_verb or is_year
            return place in paraphrases or self._is_in_word(tokens, place) or not is_other

        runs = [list(run) for wanted, run in groupby(range(len(tokens)), describes) if wanted]
        if not may_refuse:
            yield from ((run, False) for run in runs)
            return
        links = [Link(len(self._catalogue), passage.start(run[0]), passage.end(run[-1])) for run in runs]
        done = 0
        for run, opinion in zip(runs, self._polarity.opinions(passage, links) if runs else (), strict=True):
            first, stop = run[0], run[-1] + 1
            is_denied = not self._denials.isdisjoint(tokens[max(done, first - 3) : first])
            # Of a thing that is wanted, "that isn't spicy" is no report.
            is_refused = opinion.verdict == Verdict.DISLIKED or (opinion.verdict == Verdict.DESCRIBED and is_denied)
            # "I can't reach the shelf" refuses nothing, and "a dish that doesn't take long" does not refuse a dish.
            *subject, auxiliary, negation = ["", "", *tokens[max(0, first - 3) : first]][-3:]
            is_deed = f"{auxiliary} {negation}" in facts["negated_verb"] and {*subject}.isdisjoint(facts["relatives"])
            is_qualified = not done and not is_denied and not {*tokens[stop : stop + 1]}.isdisjoint(facts["relatives"])
            has_cue = not done and (min(cues, default=first) < first or not self._refusing.isdisjoint(tokens[:first]))
            yield run, is_refused and not is_deed and (has_cue or not is_qualified)
            done = stop

    def _words(self, passage: Passage, run: list[int], paraphrases: dict[int, Paraphrase]) -> Iterator[Word]:
        tokens, stem = passage.tokens, self.terms.stem
        for place in run:
            if (found := paraphrases.get(place)) is None:
                is_lacking = self.terms.is_lacking(tokens, place)
                terms = [_LACKING + stem(tokens[place])] if is_lacking else self.terms.at(tokens, place)
                # "Arm rests" are armrests.
                joined = [stem("".join(tokens[place : place + 2]))] if place + 1 in run else []
                yield Word(passage.typed[place], tokens[place], (*terms, *filter(self._known.__contains__, joined)))
            elif place == found.tokens.start:
                # No chat has taught the networks a paraphrase, so its folded form is one that no chat has.
                yield from (Word(word, "", (stem(word),)) for word in found.words)
                yield from (Word("", "", (f"{node} ",), node) for node in found.entities)

    def _is_in_word(self, tokens: list[str], place: int) -> bool:
        """Whether a Chinese filler is part of a word that the catalogue has, as 不 is in 不锈钢."""
        if tokens[place] not in self._function or not UNSPACED.match(tokens[place]):
            return False
        pairs = (tokens[start : start + 2] for start in (max(0, place - 1), place))
        return any("".join(pair) in self._known and not self._function.issuperset(pair) for pair in pairs)

    def _tells(self, word: Word) -> bool:
        """A number that no item has, such as that of an order, describes nothing."""
        return not word.folded.isdigit() or any(term in self._known for term in word.terms)


def as_text(words: Sequence[Word]) -> str:
    """The words as a sentence encoder reads them."""
    return "".join(word.typed if UNSPACED.match(word.typed) else f" {word.typed}" for word in words).strip()

"""Reads the messages of a chat in order, and builds its `ChatState`. No message changes how an earlier one is read."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from .catalogue import Catalogue
from .parsing_lexicon import Lexicon
from .parsing_linker import Link, Linker
from .parsing_messages import Chat, Message
from .parsing_namesakes import Namesakes
from .parsing_polarity import Opinion, Polarity, Verdict
from .parsing_state import ChatState, ParsedMention
from .parsing_words import Passage

POSITIVE, NEUTRAL, NEGATIVE = "positive", "neutral", "negative"
# The most characters and listed items that are kept from one call to the next. Each takes up to a few hundred bytes.
_MOST_KEPT = 20_000


class _Parsed(NamedTuple):
    passage: Passage
    links: list[Link]
    opinions: list[Opinion | None]


class Reader:
    """The linker, with the two things that depend on earlier messages: shared titles, and changes of mind."""

    def __init__(self, catalogue: Catalogue, lexicon: Lexicon) -> None:
        self._catalogue, self._lexicon, self._polarity = catalogue, lexicon, Polarity(lexicon.cues, catalogue)
        self._last: dict[Message, _Parsed] = {}

    def __reduce__(self) -> tuple[type, tuple[Catalogue, Lexicon]]:
        """A copy starts afresh, since the parsed messages that this reader remembers cannot be pickled."""
        return type(self), (self._catalogue, self._lexicon)

    @cached_property
    def linker(self) -> Linker:
        """It is built on first use, since training from a warm cache starts without it."""
        return Linker(self._catalogue, self._lexicon)

    @cached_property
    def _namesakes(self) -> Namesakes:
        return Namesakes(self.linker.names, self._lexicon.cues)

    def read(self, chats: Sequence[Chat]) -> list[ChatState]:
        """A message is linked once if several chats share it, or the last call had it, as in a chat's next turn."""
        last, messages = self._last, {message for chat in chats for message in chat}
        parsed = {message: last.get(message) or self._parse(message) for message in messages}
        size = sum(1 + len(message.content) + len(message.items or ()) for message in messages)
        self._last = parsed if size <= _MOST_KEPT else {}
        return [self._follow(chat, parsed) for chat in chats]

    def _parse(self, message: Message) -> _Parsed:
        passage = Passage(message.content)
        links = self.linker.link(passage, None if message.items is None else self._catalogue.nodes_of(message.items))
        links = self._namesakes.within_message(passage, links)
        judged = links and message.role == "user"
        return _Parsed(passage, links, [*self._polarity.opinions(passage, links)] if judged else [None] * len(links))

    def _follow(self, chat: Chat, parsed: dict[Message, _Parsed]) -> ChatState:
        state, asked = ChatState(self.linker.names), None
        for index, message in enumerate(chat):
            passage, links, opinions = parsed[message]
            pairs = list(zip(links, opinions, strict=True))
            if asked and message.role == "user":
                pairs = [*self._answers(asked, parsed[message]), *pairs]
            if message.role != "system":
                asked = parsed[message] if links and message.role == "assistant" and "?" in passage.tokens else None
            heard = list(self._hear(state, pairs))
            for link, _, _ in heard:
                state.mentioned.pop(link.node, None)
                state.mentioned[link.node] = index
            state.messages.append(tuple(heard))
        return state

    def _hear(self, state: ChatState, pairs: Iterable[tuple[Link, Opinion | None]]) -> Iterator[ParsedMention]:
        """Take in the links of one message. Whatever costs as much as a whole opinion is done once for its links."""
        liked_here: set[int] = set()
        for opinion, group in groupby(pairs, key=itemgetter(1)):
            narrowest = self._narrowest(opinion, liked_here) if opinion else None
            for link, _ in group:
                if link.rivals:
                    link = self._namesakes.within_chat(link, state.mentioned)
                    state.namesakes.update(link.rivals)
                polarity = self._take_stand(state, link.node, opinion, narrowest) if opinion else NEUTRAL
                if polarity == POSITIVE:
                    liked_here.add(link.node)
                yield ParsedMention(link, polarity, link.node in state.disliked)

    def _answers(self, question: _Parsed, reply: _Parsed) -> list[tuple[Link, Opinion]]:
        """A "no" or "sure" after "Do you like horror?" is itself a mention of horror."""
        if len({link.start for link in question.links}) > 1 or self._catalogue.is_item(question.links[0].node):
            return []
        answer = self._polarity.short_answer(reply.passage)
        if answer is None or any((link.start or 0) < answer[1] for link in reply.links):
            return []
        offer = self._polarity.opinions(question.passage, question.links)[0]
        rest = question.passage.tokens[question.passage.token_after(question.links[0].end or 0) :]
        if offer.verdict != Verdict.LIKED or next((x for x in rest if x in (".", "?")), "") != "?":
            return []
        opinion = Opinion(offer.nodes, answer[0])
        return [(Link(link.node, reply.passage.start(0), answer[1]), opinion) for link in question.links]

    def _narrowest(self, opinion: Opinion, liked_here: set[int]) -> int | None:
        """Of the entities that an opinion may rule out, the one with the fewest items."""
        if opinion.verdict not in (Verdict.DISLIKED, Verdict.REVERSED):
            return None
        # "I hated Adam Sandler in Click" and "I love horror, but nothing too scary" rule nothing out.
        if self._catalogue.is_item(min(opinion.nodes)) or (opinion.narrowed and opinion.nodes <= liked_here):
            return None
        return min(opinion.nodes, key=lambda node: (len(self._catalogue.graph.neighbours(node)), node))

    def _take_stand(self, state: ChatState, node: int, opinion: Opinion, narrowest: int | None) -> str:
        """Bring the user's standing up to date with one mention, and give its polarity."""
        nodes, verdict = opinion.nodes, opinion.verdict
        if verdict == Verdict.REVERSED:
            verdict = Verdict.LIKED if node in state.disliked else Verdict.DISLIKED
        if verdict == Verdict.DESCRIBED:
            return NEUTRAL
        if verdict != Verdict.DISLIKED:
            state.liked.add(node)
            state.disliked.discard(node)
            state.ruled_out -= {nodes, frozenset({node})}
            return POSITIVE
        if not self._catalogue.is_item(node):
            if narrowest is None:
                return NEUTRAL
            # An equal set from an earlier opinion gives way to this one, or each link would compare the two in full.
            state.ruled_out.discard(nodes)
            state.ruled_out.add(nodes)
            # "No rom-coms" is nothing against comedy, so only the narrowest part counts as disliked.
            if len(nodes) > 1 and (node != narrowest or node in state.liked):
                return NEUTRAL
        state.liked.discard(node)
        state.disliked.add(node)
        return NEGATIVE

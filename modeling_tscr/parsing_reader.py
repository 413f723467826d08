"""Reads the messages of a chat in order, and builds its `ChatState`. No message changes how an earlier one is read."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import takewhile, zip_longest
from typing import Any, NamedTuple

from .catalogue_facets import Facets
from .parsing_acts import read_talk
from .parsing_indexes import Indexes
from .parsing_keys import drop
from .parsing_limits import Amount, Change, Limit, Said, Statement
from .parsing_linker import Link, Linker
from .parsing_lists import closing_question, shown_in
from .parsing_messages import NOT_UNDERSTOOD, OK, Chat, Message
from .parsing_opinions import Opinions
from .parsing_pieces import Pieces
from .parsing_polarity import Opinion, Verdict
from .parsing_standing import Standing
from .parsing_state import NEUTRAL, ChatState, ParsedMention
from .parsing_statements import Scan, StatementReader
from .parsing_talk import Act, Talk, Topic, View
from .parsing_utterance import Utterance
from .parsing_words import Passage

# The most characters and listed items that are kept from one call to the next. Each takes up to a few hundred bytes.
_MOST_KEPT = 20_000
# What an answer means, by the verdict of the question and its own. A yes to "Shall I leave out horror?" refuses it.
_ANSWERS = {(Verdict.DISLIKED, Verdict.LIKED): Verdict.DISLIKED} | {
    (asked, answer): answer
    for asked in (Verdict.LIKED, Verdict.ALLOWED)
    for answer in (Verdict.LIKED, Verdict.DISLIKED)
}
_DIGIT = re.compile(r"(?<![@\d])\d")


class _Parsed(NamedTuple):
    passage: Passage
    links: list[Link]
    opinions: list[Opinion | None]
    said: Said
    talk: Talk | None = None
    shown: tuple[int, ...] | None = None


_Key = tuple[Message, View | None]
"""A message, and what its writer has in view if it is the user's in a live chat."""


class Reader:
    """The linker, with all that depends on earlier messages: shared titles, limits and changes of mind."""

    def __init__(self, indexes: Indexes) -> None:
        self.indexes, self._catalogue = indexes, indexes.catalogue
        self._last: dict[_Key, _Parsed] = {}

    def __reduce__(self) -> tuple[type, tuple[Indexes]]:
        """A copy starts afresh, since the parsed messages that this reader remembers cannot be pickled."""
        return type(self), (self.indexes,)

    @property
    def linker(self) -> Linker:
        return self.indexes.linker

    @property
    def facets(self) -> Facets:
        return self.indexes.facets

    @cached_property
    def statements(self) -> StatementReader | None:
        return StatementReader(self.indexes) if self.indexes.lexicon.limits else None

    def read(self, chats: Sequence[Chat]) -> list[ChatState]:
        """A message is linked once if several chats share it, or the last call had it, as in a chat's next turn."""
        last, parsed = self._last, dict[_Key, _Parsed]()

        def parse(*key: Any) -> _Parsed:
            if (own := parsed.get(key)) is None:
                own = parsed[key] = last.get(key) or self._parse(*key)
            return own

        states = [self._follow(chat, parse) for chat in chats]
        size = sum(1 + len(x.content) + len(x.items or ()) + len(x.drop) for x, _ in parsed)
        self._last = parsed if size <= _MOST_KEPT else {}
        return states

    def _parse(self, message: Message, view: View | None) -> _Parsed:
        is_user = message.role == "user"
        passage = Passage(closing_question(message.content) if message.status else message.content)
        listed = None if message.items is None else [] if message.status else self._catalogue.nodes_of(message.items)
        # All that the linker needs of the assistant's limits is where its amounts are.
        scan = self._scan(passage) if is_user or _DIGIT.search(passage.text) else None
        links = self.linker.link(passage, listed, scan.amounts() if scan else ())
        links = self.indexes.namesakes.within_message(passage, links)
        if not is_user:
            return _Parsed(passage, links, [None] * len(links), Said(), None, shown_in(message, links, self._catalogue))
        if scan and self.statements:
            scan = self.statements.beside(scan, links)
            opinions = self._opinions(passage, links, scan)
            said = self.statements.said(scan, dict(zip(links, opinions, strict=True)))
        else:
            opinions, said = self.indexes.polarity.opinions(passage, links), Said(lifting=frozenset(links))
        if view is None:
            return _Parsed(passage, links, [*opinions], said)
        talk = read_talk(
            Utterance(self.indexes, view, passage, scan.pieces if scan else Pieces(()), links, said.statements)
        )
        if talk.question and talk.question.is_closed and (amounts := self._asked(passage, talk)):
            topics = [x for x in talk.question.topics if x != Topic.OVERVIEW] + [limit.column for limit in amounts]
            asked = talk.question._replace(limits=[*talk.question.limits, *amounts], topics=[*dict.fromkeys(topics)])
            talk = talk._replace(question=asked)
        pairs, said = talk.applied(zip(links, opinions, strict=True), said)
        return _Parsed(passage, [link for link, _ in pairs], [opinion for _, opinion in pairs], said, talk)

    def _asked(self, passage: Passage, talk: Talk) -> list[Limit]:
        """The amounts of a question such as "is the second one under 300?", read as if they were asked for."""
        if not self.statements:
            return []
        start = next((token.end for token in talk.line if token.word in ("#", "@")), 0)
        said = self.statements.said(self.statements.scan(passage.blanked([(0, start)]).replace("?", " ")), {})
        standing = Standing(self.facets)
        standing.close(Said([x for x in said.statements if isinstance(x, Amount)]))
        return standing.limits()[0]

    def _scan(self, passage: Passage) -> Scan | None:
        if not self.statements:
            return None
        # An address has no limits in it.
        addresses = [(start, end) for start, end in passage.nameless if passage.text[start].isalpha()]
        return self.statements.scan(passage.blanked(addresses))

    def _opinions(self, passage: Passage, links: list[Link], scan: Scan) -> list[Opinion]:
        """The "no" of "no more than 50 for a hoodie" is nothing against hoodies."""
        return self.indexes.polarity.opinions(passage.without(scan.comparisons(), "_"), links) if links else []

    def _offer(self, question: _Parsed) -> Said:
        """The limits that the assistant asks about. They are the user's only if the user agrees."""
        passage, links, *_ = question
        if not (self.statements and (scan := self._scan(passage))):
            return Said()
        scan = self.statements.beside(scan, links)
        return self.statements.offered(scan, dict(zip(links, self._opinions(passage, links, scan), strict=True)))

    def _follow(self, chat: Chat, parse: Callable[[Message, View | None], _Parsed]) -> ChatState:
        state, standing, question = ChatState(self.linker.names), Standing(self.facets), None
        opinions, own = Opinions(state, standing, self.facets, self.indexes.namesakes.within_chat), None
        for index, (message, following) in enumerate(zip_longest(chat, chat[1:])):
            # Once the pipeline has replied, or is about to, a message may do more than ask for items.
            status = following.status if following else ""
            own = parse(message, state.view if message.role == "user" and (state.shown or status) else None)
            heard: tuple[ParsedMention, ...] = ()
            if message.role == "user":
                state.talk = own.talk
                if status != NOT_UNDERSTOOD and (not own.talk or own.talk.lists):
                    heard = self._hear_user(index, own, question, opinions, standing)
                    state.asked.update(own.said.asked)
                    state.spent |= {index: tuple(own.said.spent)} if own.said.spent else {}
                    state.rejected.update(state.view.shown if own.talk and own.talk.rejects else ())
                    question = None
                for key in message.drop:
                    drop(key, state, standing)
                if not (heard or message.content) or status == NOT_UNDERSTOOD or (own.talk and not own.talk.lists):
                    state.unheard.add(index)
                state.view = own.talk.after(state.view) if own.talk else state.view
            elif own.shown is not None:
                heard = tuple(ParsedMention(link, NEUTRAL, False) for link in _listed(message, own))
                state.unheard.add(index)
                if message.status in (OK, ""):
                    state.shown |= dict.fromkeys(own.shown, index)
                    state.view = View(own.shown) if own.shown else state.view
                question = own if own.passage.tokens else question
            elif message.role == "assistant":
                heard, question = tuple(opinions.hear(zip(own.links, own.opinions, strict=True), own.said)), own
            else:
                state.unheard.add(index)
            for newest in (state.mentioned, state.named)[: 1 + (message.role == "user")]:
                for link, _, _ in heard if index not in state.unheard else ():
                    newest.pop(link.node, None)
                    newest[link.node] = index
            state.messages.append(heard)
            state.passages.append(own.passage)
        self._conclude(state, standing, chat)
        if own and len(chat) > 1 and chat[-2].role == "assistant" and own.said.asks_about:
            named = (each.link.node for each in state.messages[-2])
            state.asked_about = [x for x in named if self._catalogue.is_item(x) and x not in state.disliked]
        return state

    def _hear_user(
        self, index: int, own: _Parsed, question: _Parsed | None, opinions: Opinions, standing: Standing
    ) -> tuple[ParsedMention, ...]:
        """First what the message takes back, then its opinions of names, then what it agrees to and asks for."""
        pairs, said, offer = list(zip(own.links, own.opinions, strict=True)), own.said, Said()
        if question:
            answers = self._answers(question, own)
            said = said._replace(
                statements=[x for x in said.statements if not (said.doubts and _echoes(x, own, question))]
            )
            offer = self._offer(question) if said.needs_question else offer
            if offer.avoids and said.is_bare:
                pairs = _as_refused(pairs)
            # A bare "2" after "For how many nights?" corrects no limit.
            is_answer = said.is_short and "?" in question.passage.tokens and not offer.columns
            corrects = said.corrects and not is_answer
            pairs[:0], said = (
                answers,
                said._replace(lifting=said.lifting.union(x for x, _ in answers), corrects=corrects),
            )
        standing.open(index, said, offer.columns)
        heard = tuple(opinions.hear(pairs, said))
        if said.assents:
            standing.agree(offer, said, (own.passage.start(0), own.passage.end(0)))
        standing.close(said, offer.columns)
        return heard

    @staticmethod
    def _conclude(state: ChatState, standing: Standing, chat: Chat) -> None:
        """Copy what stands into the state, and forget what was taken back."""
        state.limits, state.thing = standing.limits(goes_on=bool(state.talk and state.talk.goes_on))
        state.withdrawn, state.topic = standing.withdrawn, standing.topic
        state.unread = [place for place in standing.unread if place[0] not in standing.taken_back]
        if standing.taken_back:
            state.spent |= {index: ((0, len(chat[index].content)),) for index in standing.taken_back}
            kept = (heard for index, heard in enumerate(state.messages) if index not in standing.taken_back)
            state.withdrawn |= state.mentioned.keys() - {each.link.node for heard in kept for each in heard}
        state.shown = {x: index for x, index in state.shown.items() if index > state.topic or not chat[index].status}
        if not (state.talk and state.talk.act == Act.MORE):
            known = {*state.names.variants(x for x in state.mentioned if x in state.shown), *state.rejected}
            again = (x for x, index in state.shown.items() if chat[index].status and x not in known)
            state.repeatable = state.names.variants(again)
        state.asked -= state.disliked
        state.liked -= state.withdrawn
        state.disliked -= state.withdrawn

    def _answers(self, question: _Parsed, reply: _Parsed) -> list[tuple[Link, Opinion]]:
        """A "no" or "sure" after "Do you like horror?" is itself a mention of horror."""
        if len({link.start for link in question.links}) != 1 or self._catalogue.is_item(question.links[0].node):
            return []
        answer = self.indexes.polarity.short_answer(reply.passage)
        if answer is None or any((link.start or 0) < answer[1] for link in reply.links):
            return []
        # "I don't care" is no opinion, and a year or a feature is limited by its own column.
        is_indifferent = any(isinstance(x, Change) and x.span[0] < answer[1] for x in reply.said.statements)
        if is_indifferent or (self.statements and not self.facets.column_of(question.links[0].node)):
            return []
        offer = self.indexes.polarity.opinions(question.passage, question.links)[0]
        rest = question.passage.tokens[question.passage.token_after(question.links[0].end or 0) :]
        verdict = _ANSWERS.get((offer.verdict, answer[0]))
        if verdict is None or next((x for x in rest if x in (".", "?")), "") != "?":
            return []
        opinion = Opinion(offer.nodes, verdict)
        return [(Link(link.node, reply.passage.start(0), answer[1]), opinion) for link in question.links]


def _listed(message: Message, own: _Parsed) -> list[Link]:
    """What a list mentions."""
    return [Link(node, None, None) for node in own.shown or ()] if message.status else own.links


def _echoes(statement: Statement, own: _Parsed, question: _Parsed) -> bool:
    """Whether a statement only repeats the assistant's amount, as "only 8 GB?" does."""
    if not isinstance(statement, Amount) or statement.operator:
        return False
    return own.passage.tokens[own.passage.token_after(statement.span[0])] in question.passage.tokens


def _as_refused(pairs: list[tuple[Link, Opinion | None]]) -> list[tuple[Link, Opinion | None]]:
    """The names that open a message, as the answer to "Anything to avoid?"."""
    bare = takewhile(lambda x: x and x.verdict == Verdict.NAMED, (opinion for _, opinion in pairs))
    refused = {opinion: Opinion(opinion.nodes, Verdict.DISLIKED) for opinion in bare if opinion}
    return [(link, refused.get(opinion, opinion) if opinion else None) for link, opinion in pairs]

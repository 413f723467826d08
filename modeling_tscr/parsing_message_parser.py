"""Reads one message by itself: its names, the opinions of them, its limits, and what it does in a live chat."""

import re
from typing import NamedTuple

from .catalogue_roles import KINDS
from .parsing_acts import read_talk
from .parsing_indexes import Indexes
from .parsing_limits import Amount, Change, Limit, Said
from .parsing_linker import Link
from .parsing_lists import closing_question, shown_in
from .parsing_messages import Message
from .parsing_pieces import Pieces
from .parsing_polarity import Opinion, Verdict
from .parsing_standing import Standing
from .parsing_statements import Scan, StatementReader
from .parsing_talk import Act, Talk, Topic, View
from .parsing_utterance import Utterance
from .parsing_words import Passage

# What an answer means, by the verdict of the question and its own. A yes to "Shall I leave out horror?" refuses it.
_ANSWERS = {(Verdict.DISLIKED, Verdict.LIKED): Verdict.DISLIKED} | {
    (asked, answer): answer
    for asked in (Verdict.LIKED, Verdict.ALLOWED)
    for answer in (Verdict.LIKED, Verdict.DISLIKED)
}
_DIGIT = re.compile(r"(?<![@\d])\d")


class Parsed(NamedTuple):
    """A message. Only the user's has `opinions` and `talk`, and only the assistant's list has `shown` items."""

    passage: Passage
    links: list[Link]
    opinions: list[Opinion | None]
    said: Said
    talk: Talk | None = None
    shown: tuple[int, ...] | None = None


class MessageParser:
    """Reads messages for one catalogue."""

    def __init__(self, indexes: Indexes) -> None:
        self.indexes, self._catalogue = indexes, indexes.catalogue
        self.linker, self.facets = indexes.linker, indexes.facets
        self.statements = StatementReader(indexes) if indexes.lexicon.limits else None

    def parse(self, message: Message, view: View | None) -> Parsed:
        """`view` is what the user has before them, if the chat is a live one."""
        is_user = message.role == "user"
        passage = Passage(closing_question(message.content) if message.status else message.content)
        listed = None if message.items is None else [] if message.status else self._catalogue.nodes_of(message.items)
        # All that the linker needs of the assistant's limits is where its amounts are.
        scan = self._scan(passage) if is_user or _DIGIT.search(passage.text) else None
        links = self.linker.link(passage, listed, scan.amounts() if scan else ())
        links = self.indexes.namesakes.within_message(passage, links)
        if not is_user:
            return Parsed(passage, links, [None] * len(links), Said(), None, shown_in(message, links, self._catalogue))
        if scan and self.statements:
            scan = self.statements.beside(scan, links)
            opinions = self._opinions(passage, links, scan)
            said = self.statements.said(scan, dict(zip(links, opinions, strict=True)))
        else:
            opinions, said = self.indexes.polarity.opinions(passage, links), Said(lifting=frozenset(links))
        if view is None:
            return Parsed(passage, links, [*opinions], said)
        # A shop's page may list the item that it shows beside a question about "this".
        view = view._replace(focus=tuple(listed[-1:])) if listed else view
        talk = read_talk(
            Utterance(self.indexes, view, passage, scan.pieces if scan else Pieces(()), links, said.statements)
        )
        if listed and not talk.lists and not talk.question:
            talk = Talk(Act.REQUEST, talk.line)
        if talk.question and talk.question.is_closed and (amounts := self._asked(passage, talk)):
            topics = [x for x in talk.question.topics if x != Topic.OVERVIEW] + [limit.column for limit in amounts]
            asked = talk.question._replace(limits=[*talk.question.limits, *amounts], topics=[*dict.fromkeys(topics)])
            talk = talk._replace(question=asked)
        pairs, said = talk.applied(zip(links, opinions, strict=True), said)
        return Parsed(passage, [link for link, _ in pairs], [opinion for _, opinion in pairs], said, talk)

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
        opinions = self.indexes.polarity.opinions(passage.without(scan.comparisons(), "_"), links) if links else []
        if "lacking" not in scan.pieces.present:
            return opinions
        lacked = (self._is_lacked(link, scan.pieces, passage.text) for link in links)
        return [
            Opinion(frozenset({x.node}), Verdict.DISLIKED) if no else own
            for x, own, no in zip(links, opinions, lacked, strict=True)
        ]

    def _is_lacked(self, link: Link, pieces: Pieces, text: str) -> bool:
        """As "nut" is in "a nut free cake". The north is not in "north free parking"."""
        column, after = self.facets.column_of(link.node), pieces.touching(link.start or 0, link.end or 0).stop
        if not column or not pieces.has(after, "lacking") or pieces.has(after + 1, "flag"):
            return False
        return text[link.end or 0] == "-" or not (self.facets.is_single(column) or KINDS.search(column))

    def offer(self, question: Parsed) -> Said:
        """The limits that the assistant asks about. They are the user's only if the user agrees."""
        passage, links, *_ = question
        if not (self.statements and (scan := self._scan(passage))):
            return Said()
        scan = self.statements.beside(scan, links)
        return self.statements.offered(scan, dict(zip(links, self._opinions(passage, links, scan), strict=True)))

    def answers(self, question: Parsed, reply: Parsed) -> list[tuple[Link, Opinion]]:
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

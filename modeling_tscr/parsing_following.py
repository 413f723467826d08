"""Follows the messages of one chat in order, and builds its `ChatState`."""

from collections.abc import Callable
from itertools import takewhile

from .parsing_keys import drop
from .parsing_limits import ORDERS, Amount, Change, Proposal, Said, Statement
from .parsing_line import overlaps
from .parsing_linker import Link
from .parsing_message_parser import MessageParser, Parsed
from .parsing_messages import NO_MATCH, NOT_UNDERSTOOD, OK, Chat, Message
from .parsing_opinions import Opinions
from .parsing_polarity import Opinion, Verdict
from .parsing_standing import Standing
from .parsing_state import NEUTRAL, POSITIVE, ChatState, ParsedMention
from .parsing_talk import Act, Talk, View

# Of a longer list, only so many can be pointed at.
_MOST_IN_VIEW, _MOST_EARLIER = 50, 20


class Following:
    """No message changes how an earlier one is read, except that a reply says whether it understood the one before."""

    def __init__(self, parser: MessageParser, parse: Callable[[Message, View | None], Parsed]) -> None:
        self._parser, self._parse, self._is_item = parser, parse, parser.indexes.catalogue.is_item
        self._state, self._standing = ChatState(parser.linker.names), Standing(parser.facets)
        self._opinions = Opinions(self._state, self._standing, parser.facets, parser.indexes.namesakes.within_chat)
        self._question: Parsed | None = None
        self._steering: list[int] = []
        self._allowed: set[int] = set()
        self._refines = self._was_stuck = False

    def follow(self, chat: Chat) -> ChatState:
        state, own = self._state, None
        for index, (message, status) in enumerate(zip(chat, _statuses(chat), strict=True)):
            # Once the pipeline has replied, or is about to, a message may do more than ask for items.
            own = self._parse(message, state.view if message.role == "user" and (state.shown or status) else None)
            if message.role == "user":
                heard = self._user(index, message, own, status)
            elif own.shown is not None:
                heard = self._list(index, message, own)
            else:
                heard = self._other(index, message, own)
            for newest in (state.mentioned, state.named)[: 1 + (message.role == "user")] if own.shown is None else ():
                for link, _, _ in heard:
                    newest.pop(link.node, None)
                    newest[link.node] = index
            state.messages.append(heard)
            state.passages.append(own.passage)
        self._conclude(chat)
        if own and len(chat) > 1 and chat[-2].role == "assistant" and own.said.asks_about:
            named = (each.link.node for each in state.messages[-2])
            state.asked_about = [node for node in named if self._is_item(node) and node not in state.disliked]
        return state

    def _user(self, index: int, message: Message, own: Parsed, status: str) -> tuple[ParsedMention, ...]:
        state, talk, heard = self._state, own.talk, tuple[ParsedMention, ...]()
        is_request = status != NOT_UNDERSTOOD and (not talk or talk.lists)
        if is_request:
            heard, self._question = self._hear(index, self._react(own, talk, status) if talk else own), None
            state.asked.update(own.said.asked)
            state.spent |= {index: tuple(own.said.spent)} if own.said.spent else {}
        for key in message.drop:
            drop(key, state, self._standing, index)
        if not is_request or (message.drop and not message.content and not heard):
            state.unheard.add(index)
        state.talk, state.view = talk, talk.after(state.view) if talk else state.view
        if talk and (items := [each.link.node for each in heard if self._is_item(each.link.node)]):
            state.view = state.view._replace(example=items[-1])
        return heard

    def _react(self, own: Parsed, talk: Talk, status: str) -> Parsed:
        """Take in what a request does beside its names and limits, and give it with the limits that are to stand."""
        state, statements = self._state, list(own.said.statements)
        state.rejected.update(state.view.shown if talk.rejects else ())
        if talk.steers:
            self._standing.withdrawn.update(node for node in self._steering if node not in state.disliked)
            self._steering = [link.node for link, verdict in talk.verdicts if verdict == Verdict.LIKED]
        for link, opinion in zip(own.links, own.opinions, strict=True):
            is_allowed = opinion and opinion.verdict == Verdict.ALLOWED and not self._is_item(link.node)
            (self._allowed.add if is_allowed else self._allowed.discard)(link.node)
        if self._was_stuck:  # after "nothing under 100", "the cheapest" means at any price
            orders = (x for x in statements if isinstance(x, Proposal) and x.limit.operator in ORDERS)
            statements[:0] = [Change("drop", x.span, [x.limit.column]) for x in orders]
        if status == NO_MATCH:  # "cheaper" than the cheapest must not end the search
            statements = [x for x in statements if x not in talk.bounds]
        self._refines, self._was_stuck = talk.refines, status == NO_MATCH
        return own._replace(said=own.said._replace(statements=statements))

    def _list(self, index: int, message: Message, own: Parsed) -> tuple[ParsedMention, ...]:
        """The items of an answer are no new list, and after an empty one the last still stands."""
        state, shown = self._state, own.shown or ()
        state.unheard.add(index)
        if shown and message.status in (OK, ""):
            state.shown |= dict.fromkeys(shown, index)
            self._bring_into_view(shown)
        self._question = own if own.passage.tokens else self._question
        links = [Link(node, None, None) for node in shown] if message.status else own.links
        return tuple(ParsedMention(link, NEUTRAL, False) for link in links)

    def _other(self, index: int, message: Message, own: Parsed) -> tuple[ParsedMention, ...]:
        """An ignored message, or one in which the assistant may suggest an item or two. Those can be pointed at too."""
        state, heard = self._state, tuple(self._opinions.hear(zip(own.links, own.opinions, strict=True), own.said))
        if message.role == "system":
            state.unheard.add(index)
            return heard
        self._question = own
        items = tuple(dict.fromkeys(each.link.node for each in heard if self._is_item(each.link.node)))
        if not set(state.view.shown).issuperset(items):
            self._bring_into_view(items)
        return heard

    def _bring_into_view(self, items: tuple[int, ...]) -> None:
        view = self._state.view
        earlier = (*view.shown, *view.earlier)[:_MOST_EARLIER]
        self._state.view = View(items[:_MOST_IN_VIEW], earlier=earlier, example=view.example)

    def _hear(self, index: int, own: Parsed) -> tuple[ParsedMention, ...]:
        """First what the message takes back, then its opinions of names, then what it agrees to and asks for."""
        pairs, said, offer = list(zip(own.links, own.opinions, strict=True)), own.said, Said()
        question, standing = self._question, self._standing
        if question:
            answers = self._parser.answers(question, own)
            said = said._replace(
                statements=[x for x in said.statements if not (said.doubts and _echoes(x, own, question))]
            )
            offer = self._parser.offer(question) if said.needs_question else offer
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
        heard = tuple(self._opinions.hear(pairs, said))
        if said.assents:
            standing.agree(offer, said, (own.passage.start(0), own.passage.end(0)))
        standing.close(said, offer.columns)
        return heard

    def _conclude(self, chat: Chat) -> None:
        """Copy what stands into the state, and forget what was taken back."""
        state, standing = self._state, self._standing
        state.limits, state.thing = standing.limits(goes_on=self._refines)
        state.withdrawn, state.topic = standing.withdrawn, standing.topic
        state.unread = [place for place in standing.unread if place[0] not in standing.taken_back]
        if standing.taken_back:
            state.spent |= {index: ((0, len(chat[index].content)),) for index in standing.taken_back}
            kept = (heard for index, heard in enumerate(state.messages) if index not in standing.taken_back)
            state.withdrawn |= state.mentioned.keys() - {each.link.node for heard in kept for each in heard}
        if state.talk:
            self._conclude_live(chat, state.talk)
        state.asked -= state.disliked
        state.liked -= state.withdrawn
        state.disliked -= state.withdrawn

    def _conclude_live(self, chat: Chat, talk: Talk) -> None:
        """What was asked for and shown before the user last started afresh no longer counts. A history does."""
        state = self._state
        typed = {x.link.node for heard in state.messages[: state.topic] for x in heard if x.link.start is not None}
        state.withdrawn |= {
            x for x in typed & state.named.keys() if state.named[x] < state.topic and x not in state.disliked
        }
        state.withdrawn |= self._no_longer_wanted()
        state.shown = {x: index for x, index in state.shown.items() if index > state.topic or not chat[index].status}
        if talk.act != Act.MORE:
            judged = {*state.names.variants(x for x in state.named if x in state.shown), *state.rejected}
            state.repeatable = state.names.variants(node for node in state.shown if node not in judged)
            state.is_new_search = self._standing.changed > max(state.shown.values(), default=0) and not talk.goes_on

    def _no_longer_wanted(self) -> set[int]:
        """The entities that were only allowed, or asked for by a limit that has gone, as blue is after "no, red"."""
        state, nodes = self._state, set(self._allowed)
        liked = {
            x.link.node: index for index, heard in enumerate(state.messages) for x in heard if x.polarity == POSITIVE
        }
        for limit in self._standing.superseded():
            links = (each.link for each in state.messages[limit.message] if not self._is_item(each.link.node))
            own = (link.node for link in links if overlaps((link.start or 0, link.end or 0), [limit.span]))
            nodes.update(node for node in own if liked.get(node) == limit.message)
            state.spent[limit.message] = (*state.spent.get(limit.message, ()), limit.span)
        return nodes.difference(
            state.disliked, *(group for x in state.limits if x.operator == "has" for group in x.value)
        )


def _statuses(chat: Chat) -> list[str]:
    """For each message, the status of the next one that is not ignored."""
    found = [""]
    for message in chat[:0:-1]:
        found.append(found[-1] if message.role == "system" else message.status)
    return found[::-1][: len(chat)]


def _echoes(statement: Statement, own: Parsed, question: Parsed) -> bool:
    """Whether a statement only repeats the assistant's amount, as "only 8 GB?" does."""
    if not isinstance(statement, Amount) or statement.operator:
        return False
    return own.passage.tokens[own.passage.token_after(statement.span[0])] in question.passage.tokens


def _as_refused(pairs: list[tuple[Link, Opinion | None]]) -> list[tuple[Link, Opinion | None]]:
    """The names that open a message, as the answer to "Anything to avoid?"."""
    bare = takewhile(lambda x: x and x.verdict == Verdict.NAMED, (opinion for _, opinion in pairs))
    refused = {opinion: Opinion(opinion.nodes, Verdict.DISLIKED) for opinion in bare if opinion}
    return [(link, refused.get(opinion, opinion) if opinion else None) for link, opinion in pairs]

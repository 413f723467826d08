"""Tells a question about some items from a request for others."""

from .parsing_limits import Amount
from .parsing_line import Line
from .parsing_patterns_questions import (
    BEST,
    OVERVIEW,
    POINTS_AT_NEXT,
    QUESTION,
    TELL_ME,
    THAN,
    WHAT_ABOUT,
    WHICH,
    WHO,
    WISH_OF_IT,
    YES_OR_NO,
)
from .parsing_patterns_references import IN_CATALOGUE
from .parsing_patterns_talk import AGAINST, CHOICE, FOR, KNOWN, MORE, REQUEST, SERVICE, SIMILAR
from .parsing_references import How, Reference
from .parsing_talk import Question, Topic
from .parsing_topics import Topics
from .parsing_utterance import Utterance

_SHORT = 4


def pick(said: Utterance) -> Question | None:
    """As in "which is the cheapest?", "the widest of them" and "is 2 newer than 3?".

    In "more like the cheapest one", the superlative becomes a reference, and there is no such question.
    """
    words, named = said.words, said.named
    pool = named if named[1:] else said.meant(How.ALL) or said.view.shown
    if not said.comparatives or not pool[1:] or said.wants_other_thing or said.line.has(MORE):
        return None
    first, is_among = said.comparatives[0], bool(named[1:] or said.meant(How.ALL))
    if words.has(IN_CATALOGUE) and not is_among:
        return None
    places = words.within(first.span)
    places = range(
        places.start - (words.word(places.start - 1) == "the"), places.stop + (words.word(places.stop) == "one")
    )
    winners, _ = said.furthest(pool, first)
    is_asked = any(x.has(WHICH) and x.within(first.span) for x in said.line.sentences()) or (
        bool(named[1:]) and words.has(QUESTION)
    )
    if not first.is_superlative:
        is_pick = is_asked and not said.line.has(REQUEST) and (bool(named[1:]) or not words.has(THAN))
    elif winners and words.word(places.start) == "the" and POINTS_AT_NEXT.search(words.before(places.start)):
        pronouns = [x for x in said.references if x.how == How.PRONOUN]
        said.refer([Reference(words.span(places), winners[:1]), *pronouns])
        return None
    else:
        has_amount = any(isinstance(x, Amount) and x.is_explicit for x in said.statements)
        is_short = len(words) <= _SHORT and words.word(len(words) - 1) == "?"
        is_pick = is_among or ((is_asked or is_short or words.word(places[-1]) == "one") and not has_amount)
    return Question(pool, [first.column], pick=first, winners=winners) if is_pick else None


def choice(said: Utterance) -> Question | None:
    """As in "I'll take the first"."""
    line, chosen = said.line, said.meant(How.SINGLED) or said.view.focus
    is_plain = not (said.statements or said.comparatives or line.has(AGAINST) or line.has(SIMILAR) or "?" in line.text)
    return Question(chosen) if chosen and is_plain and line.has(CHOICE) else None


def question(said: Utterance) -> Question | None:
    """A question about the items that it names or points at, or else about those that the talk has been about."""
    line = said.line.masked((title.span, "#") for title in said.titles)
    if line.has(SIMILAR) or (line.has(MORE) and not line.has(OVERVIEW)):
        return None
    singled, named = said.meant(How.SINGLED), said.named
    asking = Line(x for part in line.sentences() if part.has(QUESTION) or part.has(OVERVIEW) for x in part)
    pointed = named or (said.meant(How.ALL, How.PRONOUN) if "#" in asking.text else said.meant(How.ALL))
    if not (nodes := pointed or said.view.focus or said.view.shown) or (not named and line.has(SERVICE)):
        return None
    found = Topics(said, line).read(nodes)
    is_general, is_closed = found.topics == [Topic.OVERVIEW], asking.has(YES_OR_NO)
    if not found.topics and named[1:] and not is_closed:  # "how do 1 and 2 stack up?"
        found = found._replace(topics=[Topic.OVERVIEW] * (not line.has(WHO)))
    if line.has(WHICH) and line.has(BEST) and not said.statements and (pointed or not found.words):
        return found._replace(topics=[Topic.BEST])
    is_fact = bool(found.topics) and not (is_general or said.statements or said.comparatives or said.links)
    is_fact = is_fact or (bool(found.topics) and not is_general and bool(pointed) and not line.has(REQUEST))
    wishes = any(not x.match[0].endswith(" about") for x in line.find(REQUEST))
    if not pointed:
        is_question = is_fact and not found.words and not wishes and bool(asking)  # "and the price?"
    elif wishes or not asking:
        # "Give me the link to the second" is a question, and "do you have the second in blue?" a request.
        has_opinion = (
            any(map(line.has, (AGAINST, FOR, KNOWN))) and not line.has(TELL_ME) and Topic.TEXT not in found.topics
        )
        is_plain = not (said.comparatives or has_opinion or (said.statements and Topic.TEXT not in found.topics))
        is_question = (
            bool(singled)
            and is_plain
            and (is_fact or Topic.TEXT in found.topics or line.has(OVERVIEW) or not (wishes or line.has(WISH_OF_IT)))
        )
        is_numbers = all(topic in said.indexes.facets.measures for topic in found.topics)
        is_question |= (
            is_plain and (wishes or is_numbers) and not (is_general or found.words or said.links) and bool(found.topics)
        )
        found = found if found.topics or asking else found._replace(topics=[Topic.OVERVIEW])
    elif said.comparatives:
        is_question = is_closed and not line.text.startswith(("can you", "could you"))
    elif Topic.REASON in found.topics:
        is_question = bool(named) or not (said.links or said.statements)  # "why are these all horror?" complains
    else:
        # A title alone is an example, and "what about Alien?" a request.
        is_question = bool(singled) or is_fact or is_closed or line.has(TELL_ME) or bool(found.words)
        is_question &= bool(singled) or not said.titles or not line.has(WHAT_ABOUT) or is_fact
    if is_question and is_general and said.view.topics and line.has(WHAT_ABOUT):
        return found._replace(topics=said.view.topics)  # "and the third?"
    return found if is_question else None

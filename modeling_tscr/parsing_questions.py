"""Tells a question about some items from a request for others."""

from .parsing_limits import Amount
from .parsing_line import Line, overlaps
from .parsing_patterns_questions import (
    BEST,
    DESCENDING,
    HAVE_IT,
    KNOWS_IT,
    OVERVIEW,
    POINTS_AT_NEXT,
    QUESTION,
    SORT,
    TELL_ME,
    THAN,
    WHAT_ABOUT,
    WHICH,
    WHO,
    WISH_OF_IT,
    YES_OR_NO,
)
from .parsing_patterns_references import IN_CATALOGUE, NUMBERS, ORDINALS
from .parsing_patterns_talk import AGAINST, CHOICE, FOR, KNOWN, MORE, REQUEST, SAME, SERVICE, SIMILAR
from .parsing_references import How, Reference
from .parsing_talk import Comparative, Question, Topic
from .parsing_topics import Topics
from .parsing_utterance import Utterance

_SHORT = 4


def pick(said: Utterance) -> Question | None:
    """As in "which is the cheapest?", "the widest of them" and "is 2 newer than 3?".

    In "more like the cheapest one", the superlative becomes a reference, and there is no such question.
    """
    words, named = said.words, said.named
    pool = named if named[1:] else said.meant(How.ALL) or said.view.shown
    if not said.comparatives or not (pool[1:] or said.meant(How.ALL)) or said.wants_other_thing or said.line.has(MORE):
        return None
    first = _with_ranks(said.comparatives[0], said.line, len(pool))
    is_among = bool(named[1:] or said.meant(How.ALL))
    if not is_among and any(not overlaps(found.span, [first.span]) for found in words.find(IN_CATALOGUE)):
        return None
    own, (winners, _) = words.within(first.span), first.furthest(pool, said.indexes.facets)
    places = range(own.start - (words.word(own.start - 1) == "the"), own.stop + (words.word(own.stop) == "one"))
    is_asked = any(part.has(WHICH) and part.within(first.span) for part in said.line.sentences())
    is_asked |= bool(named[1:]) and words.has(QUESTION)
    if not first.is_superlative:
        is_pick = is_asked and not said.line.has(REQUEST) and (bool(named[1:]) or not words.has(THAN))
    elif winners and words.word(places.start) == "the" and POINTS_AT_NEXT.search(words.before(places.start)):
        pronouns = [x for x in said.references if x.how == How.PRONOUN]
        said.refer([Reference(words.span(places), winners[:1]), *pronouns])
        return None
    else:
        has_amount = any(isinstance(x, Amount) and x.is_explicit for x in said.statements)
        is_short = len(words) <= _SHORT and words.word(len(words) - 1) == "?"
        is_short |= first.ranks != range(1) and len(words) <= len(places) + 1
        is_pick = is_among or ((is_asked or is_short or words.word(places[-1]) == "one") and not has_amount)
    return Question(pool, [first.column], pick=first, winners=winners) if is_pick else None


def _with_ranks(by: Comparative, line: Line, count: int) -> Comparative:
    """As in "the second cheapest", "the two lightest", "which two are the newest?" and "sort them, widest first"."""
    if line.has(SORT):
        return by._replace(ranks=range(count))
    own = line.within(by.span)
    if not by.is_superlative:
        return by
    if (rank := ORDINALS.get(line.word(own.start - 1), 0)) > 0:
        return by._replace(span=line.span([own.start - 1, own[-1]]), ranks=range(rank, rank + 1))
    sizes = {
        word: size for word, size in (NUMBERS | {str(x): x for x in NUMBERS.values()}).items() if 1 < size <= count
    }
    for place in (own.start - 1, own.stop):
        if size := sizes.get(line.word(place)):
            return by._replace(span=line.span([min(place, own.start), max(place, own[-1])]), ranks=range(size))
    return by._replace(ranks=range(max((sizes.get(line.word(x.places.stop), 1) for x in line.find(WHICH)), default=1)))


def choice(said: Utterance) -> Question | None:
    """As in "I'll take the first"."""
    line, chosen = said.line, said.meant(How.SINGLED) or said.view.focus
    is_plain = not (said.statements or said.comparatives or line.has(AGAINST) or line.has(SIMILAR) or "?" in line.text)
    return Question(chosen) if chosen and is_plain and line.has(CHOICE) else None


def question(said: Utterance) -> Question | None:
    """A question about the items that it names or points at, or else about those that the talk has been about."""
    line = said.line.masked((title.span, "#") for title in said.titles)
    if (
        line.has(SIMILAR)
        or line.has(KNOWS_IT)
        or (line.has(SAME) and line.has(REQUEST))
        or (line.has(MORE) and not line.has(OVERVIEW))
    ):
        return None
    named, asking = said.named, Line(x for y in line.sentences() if y.has(QUESTION) or y.has(OVERVIEW) for x in y)
    pointed = named or said.meant(How.ALL, *[How.PRONOUN] * ("#" in asking.text))
    if not (nodes := pointed or said.view.focus or said.view.shown) or (not named and line.has(SERVICE)):
        return None
    found = Topics(said, line).read(nodes)
    if said.view.shown and said.titles and line.has(HAVE_IT):
        return Question(nodes, [Topic.STOCK])
    measure = said.indexes.facets.measures.get(next(iter(found.topics), ""))
    if measure and line.has(SORT) and (named[1:] or said.meant(How.ALL)):
        is_higher = measure.plain != "<=" or line.has(DESCENDING)
        return found._replace(pick=Comparative((0, 0), found.topics[0], is_higher, True, range(len(nodes))))
    if (line.has(WHICH) or named[1:]) and line.has(BEST) and not said.statements and (pointed or not found.words):
        return found._replace(topics=[Topic.BEST])
    wishes = any(not each.match[0].endswith(" about") for each in line.find(REQUEST))
    if not pointed:  # "and the price?"
        is_told = _is_specific(found) or (line.has(TELL_ME) and bool(found.topics))
        is_question = bool(asking) and is_told and not (found.words or wishes or _sets_anything(said))
    elif wishes or not asking:
        is_question = _is_asked_indirectly(said, line, found, wishes)
    else:
        is_question = _is_asked(said, line, found, asking.has(YES_OR_NO))
    if not is_question:
        return None
    if found.topics == [Topic.OVERVIEW] and said.view.topics and line.has(WHAT_ABOUT):
        return found._replace(topics=said.view.topics)  # "and the third?"
    # "How do 1 and 2 stack up?" asks for no fact that is missing.
    is_general = not asking or (bool(named[1:]) and not found.is_closed and not line.has(WHO))
    return found._replace(topics=found.topics or [Topic.OVERVIEW] * is_general)


def _is_specific(found: Question) -> bool:
    return bool(found.topics) and found.topics != [Topic.OVERVIEW]


def _sets_anything(said: Utterance) -> bool:
    return bool(said.statements or said.comparatives or said.links)


def _is_asked(said: Utterance, line: Line, found: Question, is_closed: bool) -> bool:
    """Whether a message that has the form of a question, and points at items, is about those."""
    if said.comparatives:
        return is_closed and not line.text.startswith(("can you", "could you"))
    if Topic.REASON in found.topics:  # "why are these all horror?" complains
        return bool(said.named) or not (said.links or said.statements)
    if said.meant(How.SINGLED) or (_is_specific(found) and not line.has(REQUEST)):
        return True
    # "What about Alien?" gives an example.
    return (is_closed or line.has(TELL_ME) or bool(found.words)) and not (said.titles and line.has(WHAT_ABOUT))


def _is_asked_indirectly(said: Utterance, line: Line, found: Question, wishes: bool) -> bool:
    """Whether it asks, as "give me the link to the second" does and "do you have the second in blue?" does not."""
    is_told = line.has(TELL_ME) or Topic.TEXT in found.topics
    has_opinion = any(map(line.has, (AGAINST, FOR, KNOWN)))
    if said.comparatives or (has_opinion and not is_told) or (said.statements and Topic.TEXT not in found.topics):
        return False
    is_numbers = all(topic in said.indexes.facets.measures for topic in found.topics)
    if _is_specific(found) and not (found.words or said.links) and (wishes or is_numbers):
        return True
    is_bare = not wishes and (_is_specific(found) or not line.has(WISH_OF_IT))
    return bool(said.meant(How.SINGLED)) and (is_told or is_bare or line.has(OVERVIEW))

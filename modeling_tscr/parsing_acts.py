"""Decides what a user's message does in a live chat."""

from .catalogue_names import Rarity
from .parsing_line import overlaps
from .parsing_patterns_references import NEEDS_LIST
from .parsing_patterns_talk import GREETING, HELP, MORE, REQUEST, SERVICE, SIMILAR, SMALL_TALK, THANKS, TOPIC, WISH
from .parsing_questions import choice, pick, question
from .parsing_reactions import reaction
from .parsing_references import How
from .parsing_talk import Act, Talk
from .parsing_utterance import Utterance


def read_talk(said: Utterance) -> Talk:
    has_no_list = not (said.view.shown or said.links) and said.line.has(NEEDS_LIST)
    if has_no_list or any(not reference.nodes for reference in said.references):
        return Talk(Act.MISCOUNT, said.line)
    if picked := pick(said):
        return Talk(Act.QUESTION, said.line, picked)
    if chosen := choice(said):
        return Talk(Act.CHOICE, said.line, chosen)
    if asked := question(said):
        return Talk(Act.QUESTION, said.line, asked)
    return Talk(act, said.line) if (act := _aside(said)) else reaction(said)


def _aside(said: Utterance) -> Act | None:
    """The act of talk that asks for no item."""
    line = said.line
    # A film may well be about a refund.
    if any(not TOPIC.search(line.before(found.places.start)) for found in line.find(SERVICE)):
        return Act.SERVICE
    # The "later" of "see you later" is no year.
    polite = [found.span for found in line.find(THANKS) if found.places[1:]]
    spans = [
        *((x.start or 0, x.end or 0) for x in said.links),
        *(x.span for x in (*said.statements, *said.comparatives)),
    ]
    if said.meant(How.SINGLED) or not all(overlaps(span, polite) for span in spans):
        return None
    if line.has(HELP):
        return Act.HELP
    for act, wanted in ((Act.THANKS, THANKS), (Act.GREETING, GREETING)):
        # "Hi, any sofas?" asks for something.
        rest = line.masked((found.span, ".") for each in (wanted, SMALL_TALK) for found in line.find(each))
        if line.has(wanted) and not (rest.has(REQUEST) or rest.has(MORE) or rest.has(SIMILAR)):
            is_plain = all(said.indexes.linker.names.rarity(token.word) <= Rarity.EVERYDAY for token in rest)
            return act if is_plain or (act == Act.THANKS and not WISH.search(rest.text)) else None
    return None

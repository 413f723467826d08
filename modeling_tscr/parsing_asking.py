"""Tells a title that the user asks for from one that they know already."""

from itertools import takewhile

from .parsing_terms import Terms
from .parsing_words import Passage

# How many words before a title can say which it is.
_REACH = 30
_MOST_ADJECTIVES = 2


def is_asked_for(passage: Passage, title: range, is_reply: bool, terms: Terms) -> bool:
    """Whether the words around some tokens ask for that item. `is_reply` says that the message answers a question."""
    facts, tokens = terms.facts, passage.tokens
    if "asking" not in facts or not title:
        return False
    near = tokens[max(0, title.start - _REACH) : title.start]
    before = [*takewhile(lambda token: token not in (".", "?"), reversed(near))][::-1]
    after, is_plain = next(iter(tokens[title.stop : title.stop + 1]), "."), passage.typed[title.start].islower()
    # A title in lower case may be a plain noun, with other words before it: "a warm blue hoodie".
    for _ in range(_MOST_ADJECTIVES * is_plain):
        if before and before[-1] not in terms.function and before[-1] not in facts["experience"]:
            before.pop()
    is_any = bool(before) and before[-1] in facts["determiners"]
    while before and before[-1] in (*facts["determiners"], *facts["before_title"]):
        before.pop()

    lead = f" {' '.join(before)} "
    cues = [cue for cue in facts["asking"] if f" {cue} " in lead]
    rest = lead
    for cue in cues:
        rest = rest.replace(f" {cue} ", " ")
    if any(f" {cue} " in rest for cue in facts["experience"]) or after in facts["verdicts"]:
        return False
    if is_plain and "particulars" in facts and before and before[-1] in terms.function:
        return True  # "a soup with bacon"
    if any(f" {cue} " in rest for cue in facts["companions"]):
        return False
    is_alone = not before and not is_reply and after in facts.get("particulars", ())
    return is_any or is_alone or any(lead.endswith(f" {cue} ") for cue in cues)

"""A chat's state as plain data, with the words that each part came from."""

from typing import Any

from .parsing_keys import key_of_limit, key_of_node
from .parsing_limits import LEANINGS, ORDERS, THING, Limit
from .parsing_messages import Chat
from .parsing_state import NEGATIVE, POSITIVE, ChatState
from .parsing_words import Span
from .pipeline_edition import Edition
from .pipeline_facts import with_unit
from .pipeline_limits import Choice

_WORDING = {"<": "under", "<=": "at most", ">": "over", ">=": "at least"}
_WORDING_OF_YEARS = {"<": "before", "<=": "up to", ">": "after", ">=": "from"}


def understood(chat: Chat, state: ChatState, choice: Choice, edition: Edition) -> dict[str, Any]:
    """`docs/limits.md` describes each key."""
    catalogue, request = state.names.catalogue, state.request

    def source(message: int, span: Span | None) -> dict[str, Any]:
        return {
            "message": message,
            "span": span and list(span),
            "text": chat[message].content[slice(*span)] if span else "",
        }

    def described(limit: Limit) -> dict[str, Any]:
        return _plain(limit, edition) | {"key": key_of_limit(limit, catalogue)} | source(limit.message, limit.span)

    def mentions(nodes: set[int], polarity: str) -> list[dict[str, Any]]:
        last = {
            x.link.node: (index, x.link)
            for index, heard in enumerate(state.messages)
            for x in heard
            if x.polarity == polarity
        }
        return [
            {"entity": catalogue.names[node], "item_id": catalogue[node].id if catalogue.is_item(node) else None}
            | {"key": key_of_node(node, catalogue)}
            | source(index, None if start is None or end is None else (start, end))
            for node, (index, (_, start, end, _, _)) in last.items()
            if node in nodes
        ]

    words = (word.typed for wish in (request.newest, request.earlier) for word in wish.words)
    refused = {word.typed: word for word in edition.unwanted.words(state) if word.typed}
    return {
        "likes": mentions(state.liked, POSITIVE),
        "dislikes": mentions(state.disliked, NEGATIVE),
        "limits": [described(x) for x in state.limits if not x.sorts],
        "order": [described(x) for operators in (ORDERS, LEANINGS) for x in state.limits if x.operator in operators],
        "wanted": list(dict.fromkeys(filter(None, words))),
        "unwanted": list(refused),
        "unread": [source(*place) for place in state.unread],
        "untold": [typed for typed, word in refused.items() if not len(edition.unwanted.holders(word))],
        "matches": int(choice.allowed.sum()),
        "blocked_by": list(map(described, choice.blocking)),
    }


def description(limit: Limit, edition: Edition) -> str:
    return _plain(limit, edition)["description"]


def _plain(limit: Limit, edition: Edition) -> dict[str, Any]:
    facets, (column, operator, value) = edition.tokenizer.reader.facets, limit[:3]
    names, measure, label = facets.catalogue.names, facets.measures.get(column), facets.label(column)
    unit = measure.unit if measure else ""
    if operator in ("has", "lacks"):
        value = [sorted(names[node] for node in group) for group in (value if operator == "has" else [value])]
        said = f"{label} {'not ' * (operator == 'lacks')}{' or '.join(map(' and '.join, value))}"
    elif column == THING:
        value = list(dict.fromkeys(map(edition.tokenizer.reader.indexes.things.name, value)))
        said = "not " * (operator == "not_kind") + " or ".join(value)
    elif operator == "is":
        said = f"{label}: {'yes' if value else 'no'}"
    elif limit.sorts:
        value, said = None, f"{operator} {label} first"
    elif operator in _WORDING:
        value = _number(value)
        said = f"{label} {(_WORDING_OF_YEARS if measure.is_year else _WORDING)[operator]} {with_unit(value, unit)}"
    else:
        value = [list(map(_number, ends)) for ends in value]
        spans = (" to ".join(map(str, dict.fromkeys(ends))) for ends in value)
        said = f"{label} {'not ' * (operator == 'outside')}{with_unit(' or '.join(spans), unit)}"
    return {"column": column or None, "operator": operator, "value": value, "unit": unit, "description": said.strip()}


def _number(value: float) -> int | float:
    return int(value) if value % 1 == 0 else float(f"{value:.6g}")

"""The keys by which a message's `drop` names a limit, a like or a dislike."""

from .catalogue import Catalogue
from .parsing_limits import Limit, Said
from .parsing_standing import Standing
from .parsing_state import ChatState


def key_of_node(node: int, catalogue: Catalogue) -> str:
    return f"@{catalogue[node].id}" if catalogue.is_item(node) else f"#{catalogue.names[node]}"


def key_of_limit(limit: Limit, catalogue: Catalogue) -> str:
    """A limit on one value has the key of that value, so that the like or the dislike goes with it."""
    if limit.operator == "lacks":
        return key_of_node(min(limit.value, key=lambda x: (len(catalogue.graph.neighbours(x)), x)), catalogue)
    if limit.operator == "has" and len(nodes := frozenset().union(*limit.value)) == 1:
        return key_of_node(min(nodes), catalogue)
    return f"{limit.column} {limit.operator}"


def drop(key: str, state: ChatState, standing: Standing, message: int) -> None:
    """Forget what a key stands for, and the words that said it. A key that stands for nothing any more is no error."""
    names, catalogue = state.names, state.names.catalogue
    node = catalogue.node_of.get(key[1:]) if key[:1] == "@" else names.entity(key[1:]) if key[:1] == "#" else None
    standing.open(message, Said(is_idle=True), ())
    column, _, operator = key.rpartition(" ")
    for limit in standing.remove(column, operator) if node is None else standing.forget(node):
        state.spent[limit.message] = (*state.spent.get(limit.message, ()), limit.span)

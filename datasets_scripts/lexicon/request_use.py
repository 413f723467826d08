"""Learns from a corpus whether people who ask for a genre or the like mean it as a limit."""

from collections.abc import Sequence

from datasets_scripts.corpus import Turn
from modeling_tscr import Catalogue, Lexicon
from modeling_tscr.parsing_indexes import Indexes
from modeling_tscr.parsing_reader import Reader

_MOST_DIALOGUES, _MOST_MESSAGES = 500, 20
_LEAST_DIALOGUES = 20
# If fewer of the recommendations than this meet the plain requests before them, those requests only rank.
_LEAST_HEEDED = 0.9


def are_requests_loose(dialogues: Sequence[list[Turn]], catalogue: Catalogue, lexicon: Lexicon) -> bool:
    """Whether the assistants of the newest dialogues often recommend items without the values that were asked for.

    Only columns in which an item can have several values count. A film that is not filed under comedy may still be
    funny, while a hotel in the north is never in the south.
    """
    reader, shares = Reader(Indexes(catalogue, lexicon)), []
    for turns in dialogues[-_MOST_DIALOGUES:]:
        chat = [turn.message for turn in turns[:_MOST_MESSAGES]]
        ends = [end for end, message in enumerate(chat) if end and message.role == "assistant"]
        whole, *states = reader.read([chat, *(chat[:end] for end in ends)])
        heeded = []
        for end, state in zip(ends, states, strict=True):
            wanted = [x.value for x in state.limits if x.operator == "has" and not reader.facets.is_single(x.column)]
            linked = (each.link.node for each in whole.messages[end])
            items = linked if turns[end].labels is None else catalogue.nodes_of(turns[end].labels or ())
            for item in filter(catalogue.is_item, items if wanted else ()):
                own = set(catalogue.graph.neighbours(item).tolist())
                heeded.append(all(any(group <= own for group in groups) for groups in wanted))
        shares += [sum(heeded) / len(heeded)] if heeded else []
    return len(shares) >= _LEAST_DIALOGUES and sum(shares) < _LEAST_HEEDED * len(shares)

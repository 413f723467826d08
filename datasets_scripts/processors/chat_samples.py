"""Training samples for TSCRKG+: whole dialogues, with a query before each message that names an item."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from datasets import Dataset
from tqdm.auto import tqdm

from datasets_scripts.corpus import iter_dialogues
from datasets_scripts.privacy import LEAST_FOR_WORDS, storable
from modeling_tscr import TSCRPlusTokenizer
from modeling_tscr.tokenization_plus import Reading, Token

from .sequences import understood_turns

_MOST_WORDS = 16_000


class ReadTurn(NamedTuple):
    role: str
    reading: Reading
    items: list[int]

    @property
    def is_answer(self) -> bool:
        return self.role == "assistant" or self.reading.is_step


class Sample(NamedTuple):
    """A stretch of a dialogue. Each target is the number of a query in it, an item, and a weight."""

    tokens: list[Token]
    targets: list[tuple[int, int, float]]


def read_dialogues(split: Dataset, tokenizer: TSCRPlusTokenizer) -> list[list[ReadTurn]]:
    return [
        [
            ReadTurn(message.role, tokenizer.read(message, heard), items)
            for message, heard, items in understood_turns(turns, tokenizer)
        ]
        for turns in tqdm(iter_dialogues(split), desc="Reading", total=len(split), leave=False, disable=None)
    ]


def common_words(dialogues: Iterable[list[ReadTurn]]) -> dict[str, float]:
    """The words and word pairs that many different dialogues use, with their share of them, commonest first."""
    distinct = {frozenset(word for turn in turns for word in turn.reading.words) for turns in dialogues}
    counts = Counter(word for words in distinct for word in words)
    common = sorted((-storable(count), word) for word, count in counts.items() if count >= LEAST_FOR_WORDS)
    return {word: -count / len(distinct) for count, word in common[:_MOST_WORDS]}


def chat_samples(
    turns: Sequence[ReadTurn], tokenizer: TSCRPlusTokenizer, user_weight: float, later_weight: float
) -> Iterator[Sample]:
    """One sample for a dialogue, or overlapping ones if it is longer than the model reads.

    Args:
        user_weight: The weight of an item that the user names, beside 1 for the assistant's.
        later_weight: Shared out among the new items of later messages, which are good answers too. A history
            has targets enough without them.
    """
    tokens = tokenizer.tokens((turn.role for turn in turns), (turn.reading for turn in turns))
    starts = [place for place, token in enumerate(tokens) if place == 0 or token.message != tokens[place - 1].message]
    first_named: dict[int, int] = {}
    for index, turn in enumerate(turns):
        first_named |= {item: index for item in turn.items if item not in first_named}
    asked = [index for index, turn in enumerate(turns) if index and turn.items and (user_weight or turn.is_answer)]

    limit, later_weight = tokenizer.model_max_length, later_weight * (not all(turn.reading.is_step for turn in turns))
    while asked:
        # The first query gets at least half of the window as context, and the others follow while they fit.
        begin = max(0, starts[asked[0]] - limit // 2) if starts[asked[-1]] + len(asked) > limit else 0
        count = sum(starts[index] - begin + number <= limit for number, index in enumerate(asked, start=1))
        taken, asked = asked[:count], asked[count:]
        targets = []
        for query, index in enumerate(taken):
            weight = 1.0 if turns[index].is_answer else user_weight
            later = [item for item, first in first_named.items() if index < first <= index + limit and later_weight]
            targets += [(query, item, weight) for item in turns[index].items]
            targets += [(query, item, weight * later_weight / len(later)) for item in later]
        queries = [tokenizer.query(index, "assistant" if turns[index].is_answer else "user") for index in taken]
        yield Sample(tokens[begin : starts[taken[-1]]] + queries, targets)

"""The largest corpus that training takes. All of it is held in memory."""

from .corpus import Corpus, all_messages

MOST_ITEMS = 300_000
MOST_MESSAGES = 5_000_000
MOST_EDGES = 10_000_000


def check_size(corpus: Corpus) -> None:
    messages = sum(len(all_messages(split).flatten()) for split in corpus.dialogues.values())
    for count, most, what, remedy in (
        (len(corpus.catalogue), MOST_ITEMS, "items", "Keep those that can still be recommended."),
        (messages, MOST_MESSAGES, "messages", "Keep the newest dialogues."),
        (len(corpus.graph.edges), MOST_EDGES, "edges in its graph", "Leave out some columns or relations."),
    ):
        if count > most:
            raise ValueError(f"{corpus.name} has {count:,} {what}, and the limit is {most:,}. {remedy}")

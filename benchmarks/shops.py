"""Generates a catalogue and chats in which one simple rule is the whole truth, so that one baseline is near perfect."""

import itertools
import random
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

Row = dict[str, Any]

RULES = ("popularity", "co-mention", "attributes", "mixed")
_SYLLABLES = "ba ke li mo nu ra se ti vo zu dan fel gir hom jus lek mar nop".split()  # noqa: SIM905
_KINDS = "jazz folk techno opera reggae blues punk gospel salsa ambient grunge swing".split()  # noqa: SIM905
_OPENERS = ("Hi there", "Hello, I need something new", "Good evening", "Can you help me choose?")
_LIKES = ("I really liked {}", "My favourite is {}.", "Last month I bought {} and loved it")
_WISHES = ("I am after some {}", "Do you have any {}?", "{} would be nice")
_OFFERS = ("Try {}.", "How about {}?", "You may like {}", "Many people pick {}")
_REPLIES = ("Anything else?", "I have that one", "Thanks, one more please")
_ITEMS_IN_CIRCLE = 12


def shop(rule: str, num_items: int, seed: int) -> tuple[list[Row], Iterator[Row]]:
    """Rows of `items.csv`, and dialogues without end that type the titles and have no `items` lists.

    Under `popularity` the assistant ignores the chat. Under `co-mention` it offers items of the liked item's circle,
    which no column shows. Under `attributes` it offers any item with all that was asked for. `mixed` does each in turn.
    """
    rng = random.Random(seed)
    words = ["".join(parts).capitalize() for parts in itertools.product(_SYLLABLES, repeat=3)]
    names = (
        f"{words[number // len(words)]} {words[number % len(words)]}"
        for number in rng.sample(range(len(words) ** 2), 2 * num_items)
    )
    artists = [next(names) for _ in range(max(1, num_items // 6))]
    items = [
        {"id": f"a{number}", "title": next(names), "genre": rng.choice(_KINDS), "artist": rng.choice(artists)}
        | {"price": f"${rng.randrange(500, 3000) / 100:.2f}"}
        for number in range(num_items)
    ]
    having: dict[str, list[int]] = defaultdict(list)
    for number, item in enumerate(items):
        having[item["genre"]].append(number)
        having[item["artist"]].append(number)
    by_fame = rng.sample(range(num_items), num_items)
    fame = list(itertools.accumulate(1 / (rank + 3) for rank in range(num_items)))

    def popular(count: int) -> list[int]:
        return rng.choices(by_fame, cum_weights=fame, k=count)

    def dialogue() -> Row:
        how = rng.choice(RULES[:-1]) if rule == "mixed" else rule
        (liked,) = popular(1)
        wish = items[rng.randrange(num_items)][rng.choice(["genre", "artist"])]
        first = liked - liked % _ITEMS_IN_CIRCLE
        circle = [*range(first, min(first + _ITEMS_IN_CIRCLE, num_items))]
        pool = {"popularity": popular(8), "co-mention": circle, "attributes": having[wish]}[how]
        pool = [number for number in dict.fromkeys(pool) if number != liked]
        said = [rng.choice(_OPENERS), "What do you like?"]
        asked = rng.choice(_WISHES).format(wish) if how == "attributes" or rng.random() < 0.3 else ""
        said.append(f"{rng.choice(_LIKES).format(items[liked]['title'])} {asked}".strip())
        for offer in pool[:3] if how == "popularity" else rng.sample(pool, min(len(pool), rng.randint(1, 3))):
            said += [rng.choice(_OFFERS).format(items[offer]["title"]), rng.choice(_REPLIES)]
        return {"messages": [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(said)]}

    return items, iter(dialogue, None)

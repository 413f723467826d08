"""A seeded generator of synthetic chats, in which the assistant offers films that share what the user asked for."""

import random
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from modeling_tscr.catalogue import Catalogue
from modeling_tscr.parsing_words import split_qualifier

_GREETINGS = ("Hi! What are you in the mood for?", "Hello, what do you like to watch?", "Hey, how can I help?")
_WISHES = {
    "genre": ("I want a good {} movie.", "I am in the mood for {}.", "Any {} films you would suggest?"),
    "person": ("I am a big fan of {}.", "Is there anything with {}?", "I would watch any film by {}."),
}
_LIKES = ("I loved {}.", "Something like {}, please.", "Last week I saw {} and it was great.", "My favourite is {}.")
_OFFERS = ("Have you seen {}?", "You might enjoy {}.", "Try {}, it is worth it.", "Then I would go for {}.")
_REPLIES = ("Seen it, and liked it. What else?", "Sounds good. Any others?", "Thanks, I will look it up.")


def generate_dialogues(catalogue: Catalogue, count: int, seed: int) -> Iterator[dict[str, Any]]:
    """Own-data records. Titles are typed with or without their year, and each message lists its items."""
    rng, graph = random.Random(seed), catalogue.graph
    facts: dict[int, list[int]] = defaultdict(list)
    films: dict[int, list[int]] = defaultdict(list)
    kinds: dict[int, str] = {}
    for film, relation, entity in graph.edges.tolist():
        facts[film].append(entity)
        films[entity].append(film)
        kinds[entity] = "genre" if graph.relations[relation] == "genre" else "person"

    def say(role: str, templates: tuple[str, ...], film: int | None = None, name: str = "") -> dict[str, Any]:
        if film is not None:
            title = catalogue[film].title
            name = rng.choice([title, split_qualifier(title)[0]])
        items = [] if film is None else [catalogue[film].id]
        return {"role": role, "content": rng.choice(templates).format(name), "items": items}

    for number in range(1, count + 1):
        favourite = rng.randrange(len(catalogue))
        messages = [say("assistant", _GREETINGS)]
        taste: dict[int, float] = defaultdict(float)
        wish = rng.choice([None, "genre", "genre", "person"])
        wished = [entity for entity in facts[favourite] if kinds[entity] == wish]
        for entity in rng.sample(wished, min(len(wished), rng.choice([1, 1, 2]) if wish == "genre" else 1)):
            taste[entity] += 3 if wish == "person" else 1.5
            messages.append(say("user", _WISHES[kinds[entity]], name=catalogue.names[entity]))
        mentioned = set()
        if not wished or rng.random() < 0.5:
            mentioned.add(favourite)
            messages.append(say("user", _LIKES, favourite))
            for entity in facts[favourite]:
                taste[entity] += 1

        fit: dict[int, float] = defaultdict(float)
        for entity, weight in taste.items():
            for film in films[entity]:
                fit[film] += weight
        for _ in range(rng.randint(2, 4)):
            if left := [film for film in fit if film not in mentioned]:
                (offer,) = rng.choices(left, weights=[fit[film] ** 5 for film in left])
                mentioned.add(offer)
                messages += [say("assistant", _OFFERS, offer), say("user", _REPLIES)]
        yield {"id": f"synthetic-{number}", "messages": messages}

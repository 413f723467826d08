"""A search by words and by conditions, with an account of it that a language model can act on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from modeling_tscr import RecommendationPipeline

from .conditions import Condition

# A chat cannot be empty, and this one asks for nothing.
_ANYTHING = "?"


class Named(BaseModel):
    id: str
    title: str


class Found(Named):
    because: str = Field(description="Why it was chosen")
    fields: dict[str, Any] = Field(description="Its values in the catalogue's own columns")


class Reading(BaseModel):
    """What was understood of the query."""

    limits: list[str] = Field(description="Its limits and its order, which were applied")
    likes: list[str]
    dislikes: list[str]
    wanted: list[str] = Field(description="Words that rank the items, and leave none out")
    unwanted: list[str] = Field(description="Words that rank an item last")
    not_applied: list[str] = Field(description="Limits and refusals that fit nothing in the catalogue")


class Results(BaseModel):
    items: list[Found] = Field(description="The best first. All are in stock")
    matches: int = Field(description="How many items meet the filters and the query's limits")
    named: list[Named] = Field(description="The items that the query names, which are mostly left out of `items`")
    understood: Reading
    blocking_filters: list[Condition] = Field(description="If nothing matches, the filters of which to loosen one")
    blocking_limits: list[str] = Field(description="If nothing matches, the query's limits of which to loosen one")


def search(
    recommend: RecommendationPipeline, query: str, conditions: Sequence[Condition], top_k: int, exclude: Sequence[str]
) -> Results:
    tokenizer, query = recommend.tokenizer, query.strip() or _ANYTHING
    met = [condition.met(tokenizer.reader.facets) for condition in conditions]

    def options(without: int | None = None) -> dict[str, Any]:
        masks = [mask for place, mask in enumerate(met) if place != without]
        ids = [tokenizer.item_ids[node] for node in np.flatnonzero(np.all(masks, axis=0))] if masks else None
        return {"candidates": ids, "exclude": exclude}

    understood = recommend.understand(query, **options())
    limits, filters = understood["blocked_by"], []
    if conditions and not understood["matches"]:
        filters = [x for place, x in enumerate(conditions) if recommend.understand(query, **options(place))["matches"]]
        if not filters and not limits:
            # No single one is to blame.
            filters = list(conditions)
    named = {x.item_id: x.entity for x in tokenizer.mentions(query) if x.item_id}
    return Results(
        items=recommend(query, top_k=top_k, **options()),
        matches=understood["matches"],
        named=[Named(id=id_, title=title) for id_, title in named.items()],
        understood=Reading(
            limits=[x["description"] for x in (*understood["limits"], *understood["order"])],
            likes=[x["entity"] for x in understood["likes"]],
            dislikes=[x["entity"] for x in understood["dislikes"]],
            wanted=understood["wanted"],
            unwanted=understood["unwanted"],
            not_applied=[*(x["text"] for x in understood["unread"]), *understood["untold"]],
        ),
        blocking_filters=filters,
        blocking_limits=[x["description"] for x in limits],
    )

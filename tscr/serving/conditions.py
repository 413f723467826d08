"""Limits that a program gives as data. Unlike those of a chat, they are never guessed at, and an empty cell fails."""

from collections.abc import Collection
from difflib import get_close_matches
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from modeling_tscr.catalogue_facets import Facets
from modeling_tscr.parsing_words import name_key

_MOST_NAMED = 30
_Values = Annotated[list[Annotated[str, Field(max_length=500)]], Field(min_length=1, max_length=50)]


class Condition(BaseModel):
    """A column, with `min` and `max` for a number, `any_of` and `none_of` for a category, or `equals` for a flag."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    column: str = Field(description="A `column` of the catalogue's filters", max_length=500)
    min: float | None = Field(default=None, description="This much or more, in the column's unit")
    max: float | None = Field(default=None, description="This much or less, in the column's unit")
    any_of: _Values | None = Field(default=None, description="An item must have at least one of these values")
    none_of: _Values | None = Field(default=None, description="An item must have none of these values")
    equals: bool | None = None

    def met(self, facets: Facets) -> np.ndarray:
        """`(items,)` whether each item is known to meet the condition."""
        column = _known(self.column, [*facets.measures, *facets.flags, *facets.relations], "the columns")
        met = np.ones(len(facets.catalogue), bool)
        if column in facets.measures:
            self._check_uses("a number", "min", "max")
            if self.min is not None and self.max is not None and self.min > self.max:
                raise ValueError(f"The filter on {column!r} has a `min` above its `max`.")
            met &= self.min is None or facets.measures[column].highs >= self.min
            met &= self.max is None or facets.measures[column].lows <= self.max
        elif column in facets.flags:
            self._check_uses("a flag", "equals")
            met &= facets.answers[column][int(bool(self.equals))]
        else:
            self._check_uses("a category", "any_of", "none_of")
            met &= not self.any_of or _holders(facets, column, self.any_of)
            met &= not self.none_of or ~_holders(facets, column, self.none_of)
        return met

    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude={"column"}, exclude_none=True)

    def _check_uses(self, kind: str, *keys: str) -> None:
        if not self.given() or self.given().keys() - keys:
            raise ValueError(f"The column {self.column!r} is {kind}, so filter it with {' or '.join(keys)}.")


def _holders(facets: Facets, column: str, values: Collection[str]) -> np.ndarray:
    catalogue = facets.catalogue
    items, relations, entities = catalogue.entity_facts.T
    own = relations == catalogue.graph.relations.index(column)
    nodes = {catalogue.names[node]: node for node in np.unique(entities[own]).tolist()}
    wanted = [nodes[_known(value, nodes, f"the values of {column!r}")] for value in values]
    return np.bincount(items[own & np.isin(entities, wanted)], minlength=len(catalogue)) > 0


def _known(name: str, names: Collection[str], what: str) -> str:
    """The catalogue's spelling of a name. A slip is refused, since it would pass for a true lack of such items."""
    spellings = {name_key(each): each for each in names}
    if name in names or name_key(name) in spellings:
        return name if name in names else spellings[name_key(name)]
    is_short = len(names) <= _MOST_NAMED
    near = list(names) if is_short else [spellings[x] for x in get_close_matches(name_key(name), spellings, 5)]
    hint = f" {'They' if is_short else 'The nearest'} are {', '.join(map(repr, near))}." if near else ""
    raise ValueError(f"{name!r:.80} is not among {what}.{hint}")

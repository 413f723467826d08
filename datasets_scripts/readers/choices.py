"""What the user says about their files, where those cannot speak for themselves: `--columns` and `--events`."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from modeling_tscr.catalogue_cells import cell_text
from modeling_tscr.catalogue_columns import Column, ColumnType
from modeling_tscr.catalogue_rows import column_name
from modeling_tscr.parsing_words import name_key

Pairs = str | Mapping[str, Any] | None
"""`"a=b,c=d"`, or a dict whose values may be lists."""

ITEM_USES = ("id", "title", "description", "aliases", "price", "image", "available", "parent", "rating", "popularity")
MESSAGE_USES = ("dialogue_id", "role", "content", "items", "timestamp")
INTERACTION_USES = ("item_id", "user_id", "session_id", "timestamp", "event", "rating", "quantity")
_TYPES = {kind.name.lower(): Column(kind, decimal_mark="") for kind in ColumnType}
_TYPES |= {"decimal_point": Column(ColumnType.NUMBER), "decimal_comma": Column(ColumnType.NUMBER, decimal_mark=",")}
_KNOWN = dict.fromkeys([*ITEM_USES, *MESSAGE_USES, *INTERACTION_USES, *_TYPES, "ignore", "day_first", "month_first"])


def read_pairs(pairs: Pairs) -> list[tuple[str, str]]:
    """Both sides of each pair, in lower case."""
    if isinstance(pairs, str):
        found: Iterable[Any] = (pair.rpartition("=")[::2] for pair in pairs.split(",") if pair.strip())
    else:
        lists = ((name, x if isinstance(x, list | tuple) else [x]) for name, x in (pairs or {}).items())
        found = ((name, value) for name, values in lists for value in values)
    return [(name_key(cell_text(name)), name_key(cell_text(value))) for name, value in found]


class ColumnChoices:
    """Pairs of a use and a column. Each applies to whichever table has that column and such a use.

    Args:
        earlier: The pairs of an earlier run. Each holds if a table has its column, and `pairs` do not take its place.
    """

    def __init__(self, pairs: Pairs = None, earlier: Pairs = None) -> None:
        new, old = ([(use, column_name(column)) for use, column in read_pairs(some)] for some in (pairs, earlier))
        old = [pair for pair in old if not any(_replaces(other, pair) for other in new)]
        self._pairs, self._applied = [*old, *new], set(old)
        if any(use not in _KNOWN or not column for use, column in self._pairs):
            raise ValueError(
                f"The columns {pairs!r:.100} are not understood. Give a use and then your column, as in "
                f"title=Name,description=Overview. The uses are {', '.join(_KNOWN)}."
            )

    def chosen(self, uses: Collection[str], columns: Collection[str]) -> dict[str, str]:
        """Those of a table's `columns` that are given one of `uses`, each with that use."""
        pairs = [(use, column) for use, column in self._pairs if use in uses and column in columns]
        self._applied.update(pairs)
        return {column: use for use, column in pairs}

    def new_names(self, uses: Collection[str], columns: Collection[str]) -> dict[str, str]:
        """The name that each of a table's columns goes by. An ignored one is left out."""
        chosen, ignored = self.chosen(uses, columns), self.chosen(["ignore"], columns)
        names: dict[str, str] = {}
        for column in sorted((x for x in columns if x not in ignored), key=lambda column: column not in chosen):
            name = chosen.get(column, column)
            if name in names.values():
                name = f"{column}_{name}" if column in chosen else f"other_{name}"
            names[column] = name
        return {column: names[column] for column in columns if column in names}

    def types(self, columns: Collection[str]) -> dict[str, Column]:
        return {column: _TYPES[use] for column, use in self.chosen(_TYPES, columns).items()}

    def check_applied(self) -> None:
        for use, column in self._pairs:
            if (use, column) not in self._applied:
                raise ValueError(f"--columns has {use}={column}, but no table with such a use has that column.")


def _replaces(new: tuple[str, str], old: tuple[str, str]) -> bool:
    """A use such as `title` goes to one column, and a column has one use and one type."""
    is_same_use = new[0] == old[0] and new[0] in ITEM_USES
    return is_same_use or (
        new[1] == old[1] and ("ignore" in (new[0], old[0]) or (new[0] in _TYPES) == (old[0] in _TYPES))
    )

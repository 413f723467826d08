"""Finds the item that a log means by an id."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from modeling_tscr.catalogue import Catalogue
from modeling_tscr.catalogue_cells import cell_text

_WHOLE_FLOAT = re.compile(r"(\d+)\.0")


class ItemIds(dict[str, str]):
    """Each id that a log may use, with the catalogue's own. `other_ids` are those of variants."""

    def __init__(self, catalogue: Catalogue, other_ids: Mapping[str, str]) -> None:
        super().__init__({**other_ids, **{item.id: item.id for item in catalogue}})
        self._by_number: dict[str, list[str]] = defaultdict(list)
        for item in catalogue:
            self._by_number[item.id.lstrip("0") or "0"].append(item.id)

    def find(self, given: Any) -> str | None:
        """A number cannot keep the zeros of 007, and a column with gaps is saved as 7.0."""
        id_ = cell_text(given)
        if id_ in self:
            return self[id_]
        alike = self.alike(id_)
        return alike[0] if len(alike) == 1 and (_WHOLE_FLOAT.fullmatch(id_) or not isinstance(given, str)) else None

    def alike(self, id_: str) -> list[str]:
        """The ids that are the same number."""
        number = _WHOLE_FLOAT.fullmatch(id_)
        return self._by_number.get((number[1] if number else id_).lstrip("0") or "0", []) if id_ else []

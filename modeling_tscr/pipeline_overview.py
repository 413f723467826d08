"""What a visitor or a client needs to know of a catalogue before asking anything."""

import re
from copy import deepcopy
from itertools import islice
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from .catalogue import Catalogue
from .catalogue_cells import cell_values
from .catalogue_columns import ColumnType
from .parsing_indexes import Indexes
from .pipeline_edition import Edition
from .pipeline_examples import examples
from .pipeline_offer import Offer
from .pipeline_subject import subject

_MOST_VALUES = 20
_CELLS_JUDGED = 50
_ADDRESS = re.compile(r"https?://", re.IGNORECASE)
_PICTURE_FILE = re.compile(r"\.(?:jpe?g|png|gif|webp|avif|svg)(?:$|[?#,\s])", re.IGNORECASE)
_PICTURE_NAME = re.compile(r"image|img|picture|photo|poster|thumb|(?<!dis)cover|artwork|图|封面|海报")
_LINK_NAME = re.compile(r"link|url|page|website|链接|网址")
_ELSEWHERE = re.compile(r"video|trailer|download|manual|pdf|audio|logo|icon|brand|vendor|seller|author")

_known: WeakKeyDictionary[Indexes, dict[str, Any]] = WeakKeyDictionary()


def overview(edition: Edition) -> dict[str, Any]:
    """The items on offer, as plain data. `docs/page.md` describes each key."""
    indexes = edition.tokenizer.reader.indexes
    if indexes not in _known:
        offer = Offer(indexes)
        about = subject(offer)
        _known[indexes] = {
            "items": len(offer.nodes),
            "subject": about.phrase,
            "examples": examples(edition, offer, about),
            "display": _display(offer),
            "filters": _filters(offer),
        }
    return deepcopy(_known[indexes])


def _display(offer: Offer) -> dict[str, Any]:
    catalogue, price = offer.catalogue, offer.facets.price
    addresses = {name: found for name in catalogue.columns_of(ColumnType.DISPLAY) if (found := _web(catalogue, name))}
    pictures = [
        name
        for name, found in addresses.items()
        if _PICTURE_NAME.search(name) or 2 * sum(bool(_PICTURE_FILE.search(x)) for x in found) > len(found)
    ]
    links = [name for name in addresses if name not in pictures and not _ELSEWHERE.search(name)]
    return {
        "image": min(pictures, key=lambda x: (bool(_ELSEWHERE.search(x)), not _PICTURE_NAME.search(x)), default=None),
        "link": min(links, key=lambda name: not _LINK_NAME.search(name), default=None),
        "price": price if price in catalogue.columns else None,
        "currency": offer.currency,
    }


def _web(catalogue: Catalogue, column: str) -> list[str]:
    """The web addresses among a column's first cells. A browser cannot find a bare file name."""
    cells = islice((item.fields[column] for item in catalogue if column in item.fields), _CELLS_JUDGED)
    return [value for cell in cells for value in cell_values(cell) if _ADDRESS.match(value)]


def _filters(offer: Offer) -> list[dict[str, Any]]:
    facets = offer.facets

    def entry(column: str, type_: str, **known: Any) -> dict[str, Any]:
        blank: dict[str, Any] = {"unit": "", "least": None, "most": None, "values": []}
        return {"column": column, "label": facets.label(column), "type": type_} | blank | known

    found = []
    for column, measure in facets.measures.items():
        lows, highs = measure.lows[offer.nodes], measure.highs[offer.nodes]
        if not np.isnan(lows).all():
            least, most = (int(x) if x % 1 == 0 else float(x) for x in (np.nanmin(lows), np.nanmax(highs)))
            found.append(entry(column, "number", unit=measure.unit, least=least, most=most))
    found += [entry(column, "flag") for column in facets.flags]
    for column, values in offer.values.items():
        found.append(entry(column, "category", values=[value.name for value in values[:_MOST_VALUES]]))
    return found

"""The columns that mean something to a recommender, by the names that exports give them."""

import re
from collections.abc import Mapping
from typing import Any

AVAILABLE = "available"
STOCK = re.compile(
    r"(?:is_?)?(?:available|availability|in_?stock|(?P<opposite>sold_?out|out_?of_?stock|discontinued))\??"
    r"|(?:stock|inventory)(?:_?(?:status|level|count|quantity|qty))?|(?:qty|quantity|units)_?(?:in_?stock|available)"
    r"|qty|quantity|status"
)
PARENT = re.compile(r"parent(?:_?(?:id|sku|asin))?|(?:item_?)?group_?id")
POPULARITY = re.compile(
    r".*(?:votes|vote_?count|(?:rating|review)s?_?(?:count|number)|(?:num|no|number|n|total)_?(?:of_?)?(?:ratings|reviews)).*"
    r"|reviews|popularity|(?:total_?|units_?)?(?:sales|sold|orders|purchases|views|downloads|plays|likes)"
)
RATING = re.compile(
    r"(?!.*(?:age|content|energy|power|ip|load)_rating).*(?:rating|vote_?average).*|stars|(?:user_?)?score"
)
MAKER = re.compile("author|brand|maker|manufacturer|vendor|artist|director|creator")
MAKER_OF_WORKS = re.compile("authors?|artists?|directors?")
FORMER_PRICE = re.compile(r".*(?:old|was|former|original|regular|list|compare).*price.*|msrp|rrp")
KINDS = re.compile("categor|genre|type|tag")

_SOLD_OUT = re.compile(
    r"no|n|false|0|.*(?:out.?of.?stock|sold.?out|unavailable|not.(?:available|in.stock)|discontinued)|draft|archived"
)


def is_in_stock(column: str, value: Any) -> bool:
    """What the value of a `STOCK` column says.

    >>> is_in_stock("stock", 3), is_in_stock("availability", ["Out of stock"]), is_in_stock("sold_out", True)
    (True, False, False)
    """
    values = value if isinstance(value, list) else [value]
    yes = any(not _SOLD_OUT.fullmatch(x.casefold()) if isinstance(x, str) else x > 0 for x in values)
    return yes != bool((found := STOCK.fullmatch(column)) and found["opposite"])


def named(role: re.Pattern[str], columns: Mapping[str, Any]) -> list[str]:
    return [name for name in columns if role.fullmatch(name)]

"""DBpedia's addresses as names that a person can read."""

import re
from urllib.parse import unquote

from modeling_tscr.parsing_words import split_qualifier, year_of

_ADDRESS = re.compile(r"<http://dbpedia\.org/(?:resource|ontology)/(.*)>")


def resource_name(uri: str) -> str:
    """Anything that is no DBpedia address is left as it is.

    >>> resource_name("<http://dbpedia.org/resource/Alien_(film)>")
    'Alien (film)'
    """
    match = _ADDRESS.fullmatch(uri)
    return unquote(match[1]).replace("_", " ") if match else uri


def page_title(uri: str) -> str:
    """A page's name, with only the year left of what tells it from other pages.

    >>> page_title("<http://dbpedia.org/resource/Joker_(2019_film)>"), page_title("午夜（1939年美国电影）")
    ('Joker (2019)', '午夜 (1939)')
    """
    page = resource_name(uri)
    title, year = split_qualifier(page)[0], year_of(page)
    return f"{title} ({year})" if year else title

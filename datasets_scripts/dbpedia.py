"""DBpedia's addresses as names that a person can read."""

import re
from urllib.parse import unquote

_ADDRESS = re.compile(r"<http://dbpedia\.org/(?:resource|ontology)/(.*)>")


def resource_name(uri: str) -> str:
    """Anything that is no DBpedia address is left as it is.

    >>> resource_name("<http://dbpedia.org/resource/Alien_(film)>")
    'Alien (film)'
    """
    match = _ADDRESS.fullmatch(uri)
    return unquote(match[1]).replace("_", " ") if match else uri

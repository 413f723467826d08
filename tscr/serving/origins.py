"""The sites whose pages may call the API from a browser."""

import re

_ORIGIN = re.compile(r"(https?)://([a-z0-9_.-]+|\[[0-9a-f:]+\])(?::([0-9]{1,5}))?/?")
_USUAL_PORTS = {"http": "80", "https": "443"}


def read_origin(text: str) -> str:
    """An origin as a browser sends it, since any other spelling would never match.

    >>> read_origin("https://Shop.example:443/")
    'https://shop.example'
    """
    if text == "*":
        return text
    if not (found := _ORIGIN.fullmatch(text.lower())):
        raise ValueError(
            f"--allow_origin {text!r:.80} is not an origin. Give a scheme and a host in ASCII, with no path, as in "
            "https://shop.example, or * for every site."
        )
    scheme, host, port = found.groups()
    return f"{scheme}://{host}" if port in (None, _USUAL_PORTS[scheme]) else f"{scheme}://{host}:{port}"

"""How text is cut into words, so that a name matches however it is typed."""

import re
import unicodedata
from functools import lru_cache

# Chinese and Japanese have no spaces, so each of their characters is a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
_LETTERS = rf"[^\W_{_UNSPACED}]+"
WORD = re.compile(rf"{_LETTERS}(?:[\u0300-\u036f]+(?:{_LETTERS})?)*|[{_UNSPACED}]|&(?!\w+;)|@")
UNSPACED = re.compile(f"[{_UNSPACED}]")
CLAUSE_BREAK = re.compile(r"[.!?,;\n。！？，；]")

_ACCENT = re.compile("[\u0300-\u036f]")
_QUALIFIER = re.compile(r"\(([^()]*)\)\s*$")
_SPELLINGS = {"&": "and", "ii": "2", "iii": "3", "iv": "4", "vi": "6", "vii": "7", "viii": "8", "ix": "9"}


@lru_cache(maxsize=1 << 16)
def fold(word: str) -> str:
    """A word without its case and accents."""
    folded = _ACCENT.sub("", unicodedata.normalize("NFKD", word)).casefold()
    return _SPELLINGS.get(folded, folded)


def phrase_of(name: str) -> str:
    """The folded words of a name.

    >>> phrase_of("Amélie & Rocky  II!")
    'amelie and rocky 2'
    """
    return " ".join(map(fold, WORD.findall(name)))


def split_qualifier(name: str) -> tuple[str, str]:
    """Take a closing bracket, usually the year, off a name.

    >>> split_qualifier("Heat  (1995)"), split_qualifier("Heat")
    (('Heat', '1995'), ('Heat', ''))
    """
    match = _QUALIFIER.search(name)
    if match and match.start():
        return name[: match.start()].strip(), match[1].strip()
    return name.strip(), ""

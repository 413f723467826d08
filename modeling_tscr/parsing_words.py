"""How text is cut into words, so that a name matches however it is typed."""

import re
import unicodedata
from bisect import bisect_left

from .parsing_word_cache import WordCache

# Chinese and Japanese have no spaces, so each of their characters is a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
_LETTERS = rf"[^\W_{_UNSPACED}]+"
WORD = re.compile(rf"{_LETTERS}(?:[\u0300-\u036f]+(?:{_LETTERS})?)*|[{_UNSPACED}]|&(?!\w+;)|@")
UNSPACED = re.compile(f"[{_UNSPACED}]")
CLAUSE_BREAK = re.compile(r"[.!?,;\n。！？，；…]")
MARKS = frozenset(".,?")

_TOKEN = re.compile(rf"{WORD.pattern}|{CLAUSE_BREAK.pattern}(?:\s*{CLAUSE_BREAK.pattern})*")
_YEAR = re.compile(r"(?<![\dA-Za-z])[12]\d{3}(?![\dA-Za-z])")
_ACCENT = re.compile("[\u0300-\u036f]")
_QUALIFIER = re.compile(r"[(（]([^()（）]*)[)）]\s*$")
_SPELLINGS = {"&": "and", "ii": "2", "iii": "3", "iv": "4", "vi": "6", "vii": "7", "viii": "8", "ix": "9"}


def _fold(word: str) -> str:
    """A word without its case and accents, or the one of `MARKS` that stands for a run of punctuation."""
    if CLAUSE_BREAK.match(word):
        return "?" if "?" in word or "？" in word else "," if word[0] in ",，" else "."
    # Typed accents go first, because older builds of Python take quadratic time to put a run of them in order.
    folded = _ACCENT.sub("", unicodedata.normalize("NFKD", _ACCENT.sub("", word))).casefold()
    # A few letters, such as Arabic ligatures, unfold into spaces, and a space would cut the word in two.
    return _SPELLINGS.get(folded, folded.replace(" ", "") or word)


fold = WordCache(_fold).__getitem__


def phrase_of(name: str) -> str:
    """The folded words of a name.

    >>> phrase_of("Amélie & Rocky  II!")
    'amelie and rocky 2'
    """
    return " ".join(map(fold, WORD.findall(name)))


def name_key(name: str) -> str:
    """The same for names that differ only in letter case or Unicode form."""
    return unicodedata.normalize("NFKC", name).casefold()


def split_qualifier(name: str) -> tuple[str, str]:
    """Take a closing bracket, usually the year, off a name.

    >>> split_qualifier("Heat  (1995)"), split_qualifier("Heat")
    (('Heat', '1995'), ('Heat', ''))
    """
    match = _QUALIFIER.search(name)
    if match and match.start():
        return name[: match.start()].strip(), match[1].strip()
    return name.strip(), ""


def year_of(title: str) -> int | None:
    """The year in a title's closing bracket.

    >>> year_of("Joker (2019 film)"), year_of("1917")
    (2019, None)
    """
    match = _YEAR.search(split_qualifier(title)[1])
    return int(match[0]) if match else None


class Passage:
    """A text as a row of words and punctuation marks.

    >>> Passage("Amélie... or Rocky II?!").tokens
    ['amelie', '.', 'or', 'rocky', '2', '?']

    Attributes:
        typed: Each token as it was typed.
        tokens: Each one folded.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self._matches = list(_TOKEN.finditer(text))
        self.typed = [match[0] for match in self._matches]
        self.tokens = list(map(fold, self.typed))

    def start(self, token: int) -> int:
        return self._matches[token].start()

    def end(self, token: int) -> int:
        return self._matches[token].end()

    def token_after(self, offset: int) -> int:
        """The first token that starts at or after a place in the text."""
        return bisect_left(self._matches, offset, key=re.Match.start)

    def opens_sentence(self, token: int) -> bool:
        return token == 0 or self.tokens[token - 1] in (".", "?")

    def has_capital(self, token: int) -> bool:
        """Whether a token is there, and has a capital that neither "I" nor the start of a sentence accounts for."""
        if not 0 <= token < len(self.typed):
            return False
        word = self.typed[token]
        return word[0].isupper() and word != "I" and not self.opens_sentence(token)

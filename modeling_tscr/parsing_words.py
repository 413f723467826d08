"""How text is cut into words, so that a name matches however it is typed."""

import html
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Self

from .parsing_word_cache import WordCache

Span = tuple[int, int]

# Chinese, Japanese, Thai, Lao, Burmese and Khmer have no spaces, so each of their characters is a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff66-\uff9d"
# Accents, vowel signs and the marks that voice a kana belong to the letter before them.
_SIGNS = (
    "".join(x for x in map(chr, range(0x300, 0x1E00)) if unicodedata.category(x)[0] == "M") + "\u3099\u309a\uff9e\uff9f"
)
_LETTERS = rf"[^\W_{_UNSPACED}]+"
WORD = re.compile(
    rf"[A-Za-z](?:\*[A-Za-z]\b)++|{_LETTERS}(?:[{_SIGNS}]+(?:{_LETTERS})?)*|[{_UNSPACED}][{_SIGNS}]*|&(?!\w+;)|@"
)
UNSPACED = re.compile(f"[{_UNSPACED}]")
CLAUSE_BREAK = re.compile(r"[.!?,;\n。！？，；…]")
MARKS = frozenset(".,?")
# An address, a price, a time of day or a reference to a list. Nothing inside one of these is a name.
NO_NAME = re.compile(
    r"(?<![\w.+-])[A-Za-z0-9][\w.+-]{0,63}+@[\w-]{1,63}+\.[a-z]{2}[\w.-]*+|(?:https?://|www\.)[!-~]++"
    r"|[$€£¥₹#] ?\d[\d.,]*+|(?<![\d.,])\d[\d.,]*+ ?[€£%]|@?(?<!\d)\d\d?:\d\d(?!\d)"
)

_IN_NO_NAME = re.compile(r"[@:$€£¥₹#%]|www\.")
_TOKEN = re.compile(rf"{WORD.pattern}|{CLAUSE_BREAK.pattern}(?:\s*{CLAUSE_BREAK.pattern})*")
_YEAR = re.compile(r"(?<![\dA-Za-z])[12]\d{3}(?![\dA-Za-z])")
# What people leave out at will: accents, the vowel points of Hebrew and Arabic, and the stars of "M*A*S*H".
_ACCENT = re.compile("[*\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\u0670]")
_PLAIN_LETTERS = str.maketrans("ıøłđ", "iold")
_REFERENCE = re.compile(r"&#?\w{1,10};")
# It shows nothing and is folded away, so it keeps a word whole.
_NOTHING = "\u034f"
_QUALIFIER = re.compile(r"[(（]([^()（）]*)[)）]\s*$")
_SPELLINGS = {"&": "and", "ii": "2", "iii": "3", "iv": "4", "vi": "6", "vii": "7", "viii": "8", "ix": "9"}


def _fold(word: str) -> str:
    """A word without its case and accents, or the one of `MARKS` that stands for a run of punctuation."""
    if CLAUSE_BREAK.match(word):
        return "?" if "?" in word or "？" in word else "," if word[0] in ",，" else "."
    # Typed accents go first, because older builds of Python take quadratic time to put a run of them in order.
    folded = _ACCENT.sub("", unicodedata.normalize("NFKD", _ACCENT.sub("", word))).casefold()
    folded = folded if folded.isascii() else folded.translate(_PLAIN_LETTERS)
    # A few letters, such as Arabic ligatures, unfold into spaces, and a space would cut the word in two.
    return _SPELLINGS.get(folded, folded.replace(" ", "") or word)


fold = WordCache(_fold).__getitem__


def phrase_of(name: str) -> str:
    """The folded words of a name.

    >>> phrase_of("Amélie & Rocky  II!")
    'amelie and rocky 2'
    >>> phrase_of("The &quot;Am&eacute;lie&quot; Story")
    'the amelie story'
    """
    return " ".join(map(fold, WORD.findall(decoded(name))))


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


def capitals_of(title: str) -> set[str]:
    """The folded words that a title sets off in capitals, as a shop does the name of a range.

    >>> capitals_of("LACK TV bench"), capitals_of("UP")
    ({'lack'}, set())
    """
    return set() if title.isupper() else {fold(word) for word in WORD.findall(title) if word.isupper() and word[2:]}


def year_of(title: str) -> int | None:
    """The year in a title's closing bracket.

    >>> year_of("Joker (2019 film)"), year_of("1917")
    (2019, None)
    """
    match = _YEAR.search(split_qualifier(title)[1])
    return int(match[0]) if match else None


def decoded(text: str) -> str:
    """A text without HTML's references, in which everything keeps its place.

    >>> decoded("no&nbsp;horror").split(), phrase_of(decoded("I don&#39;t like Am&eacute;lie"))
    (['no', 'horror'], 'i don t like amelie')
    """

    def in_place(reference: re.Match[str]) -> str:
        letter, width = html.unescape(reference[0]), len(reference[0])
        if letter.isalpha():
            return letter.ljust(width, _NOTHING)
        follows_word = bool(text[reference.start() - 1 : reference.start()].strip())
        return letter.ljust(width) if follows_word else letter.rjust(width)

    return _REFERENCE.sub(in_place, text) if "&" in text else text


class Passage:
    """A text as a row of words and punctuation marks.

    >>> Passage("Amélie... or Rocky II?!").tokens
    ['amelie', '.', 'or', 'rocky', '2', '?']

    Attributes:
        typed: Each token as it was typed.
        tokens: Each one folded.
        nameless: The stretches that are `NO_NAME`.
    """

    def __init__(self, text: str) -> None:
        self.text = text = decoded(text)
        self._matches = list(_TOKEN.finditer(text))
        self.typed = [match[0] for match in self._matches]
        self.tokens = list(map(fold, self.typed))
        self._starts = [match.start() for match in self._matches]
        self.nameless = [match.span() for match in NO_NAME.finditer(text)] if _IN_NO_NAME.search(text) else []

    def start(self, token: int) -> int:
        return self._starts[token]

    def end(self, token: int) -> int:
        return self._matches[token].end()

    def token_after(self, offset: int) -> int:
        """The first token that starts at or after a place in the text."""
        return bisect_left(self._starts, offset)

    def span(self, start: int, end: int) -> range:
        """The tokens that start between two places in the text."""
        return range(self.token_after(start), self.token_after(end))

    def runs(self, is_wanted: Callable[[str], bool]) -> list[list[int]]:
        """The places of each stretch of wanted tokens."""
        groups = groupby(range(len(self.tokens)), lambda place: is_wanted(self.tokens[place]))
        return [list(places) for wanted, places in groups if wanted]

    def without(self, spans: Iterable[Span], instead: str = ".") -> Self:
        """The same, with another token in place of each one in some stretches of the text."""
        if not (places := [token for start, end in spans for token in self.span(start, end)]):
            return self
        passage = object.__new__(type(self))
        vars(passage).update(vars(self), tokens=self.tokens.copy())
        for token in places:
            passage.tokens[token] = instead
        return passage

    def blanked(self, spans: Iterable[Span]) -> str:
        """The text with spaces in place of some stretches, which are in order."""
        parts, done = list[str](), 0
        for start, end in spans:
            parts += [self.text[done:start], " " * (end - start)]
            done = end
        return "".join(parts) + self.text[done:]

    def opens_sentence(self, token: int) -> bool:
        return token == 0 or self.tokens[token - 1] in (".", "?")

    def has_capital(self, token: int) -> bool:
        """Whether a token is there, and has a capital that neither "I" nor the start of a sentence accounts for."""
        if not 0 <= token < len(self.typed):
            return False
        word = self.typed[token]
        return word[0].isupper() and word != "I" and not self.opens_sentence(token)

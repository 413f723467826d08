"""Builds a corpus's tokenizer from its training dialogues: ordinary words, the odds of titles, and popularity."""

from collections import Counter
from dataclasses import replace

from datasets_scripts.corpus import Corpus, Turn, iter_dialogues
from datasets_scripts.privacy import LEAST_FOR_WORDS, storable
from modeling_tscr import Lexicon, TSCRTokenizer
from modeling_tscr.catalogue import Catalogue
from modeling_tscr.parsing_linker import Linker
from modeling_tscr.parsing_words import UNSPACED, WORD, fold

from .attribute_use import with_plain_attributes
from .labelling import labelled_by_capitals, labelled_texts, whole_dialogues
from .languages import starting_lexicon
from .title_use import learn_odds

_LEAST_DESCRIPTIONS = 2


def fit_tokenizer(corpus: Corpus, max_length: int = 100) -> TSCRTokenizer:
    """The tokenizer for a corpus."""
    return TSCRTokenizer(corpus.catalogue, fit_lexicon(corpus), model_max_length=max_length)


def fit_lexicon(corpus: Corpus, start: Lexicon | None = None, most_messages: int = 200_000) -> Lexicon:
    """What a corpus teaches its tokenizer. Only totals over its `train` split are kept.

    Args:
        start: What another corpus has taught about words, to go on from.
        most_messages: The newest so many teach the odds.
    """
    dialogues, start = list(iter_dialogues(corpus.dialogues["train"])), start or Lexicon()
    lexicon = starting_lexicon(corpus.catalogue)
    ordinary = sorted({*_ordinary_words(dialogues, corpus.catalogue), *start.ordinary})
    lexicon = replace(lexicon, ordinary=ordinary, odds={**lexicon.odds, **start.odds})
    linker = Linker(corpus.catalogue, lexicon)
    texts = teaching = list(labelled_texts(dialogues, linker))
    if not texts:
        texts, teaching = labelled_by_capitals(dialogues, linker, most_messages)
    newest = whole_dialogues(dialogues, texts[-most_messages:])
    mentions = Counter(node for _, node in {(text.dialogue, node) for text in texts for node in text.items})
    return replace(
        lexicon,
        synonyms=with_plain_attributes(linker.names, lexicon.synonyms, newest),
        odds=learn_odds(teaching[-most_messages:], linker),
        popularity={
            item.id: count for node, item in enumerate(corpus.catalogue) if (count := storable(mentions[node]))
        },
    )


def _ordinary_words(dialogues: list[list[Turn]], catalogue: Catalogue) -> list[str]:
    """The words that many dialogues, or several descriptions, write in lower case more often than not."""
    said = {"\n".join(turn.message.content for turn in turns) for turns in dialogues}
    ordinary = set()
    for texts, least in ((said, LEAST_FOR_WORDS), ({item.description for item in catalogue}, _LEAST_DESCRIPTIONS)):
        counts = Counter(word for text in texts for word in set(WORD.findall(text)))
        ordinary |= {
            fold(word)
            for word, count in counts.items()
            if count >= max(least, counts[word.capitalize()]) and word.islower() and not UNSPACED.match(word)
        }
    return sorted(ordinary)

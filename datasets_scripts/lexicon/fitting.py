"""Builds a corpus's tokenizer from its training dialogues: ordinary words, the odds of titles, and popularity."""

from collections import Counter
from dataclasses import replace

from datasets_scripts.corpus import Corpus, Turn, customers, iter_dialogues, transcripts
from datasets_scripts.privacy import LEAST_FOR_WORDS, storable
from modeling_tscr import Lexicon, TSCRTokenizer
from modeling_tscr.catalogue import Catalogue
from modeling_tscr.catalogue_names import Rarity
from modeling_tscr.catalogue_spellings import Form
from modeling_tscr.parsing_linker import Linker
from modeling_tscr.parsing_words import UNSPACED, WORD, fold

from .attribute_use import with_plain_attributes
from .labelling import labelled_by_capitals, labelled_texts, whole_dialogues
from .languages import starting_lexicon
from .request_use import are_requests_loose
from .title_use import learn_odds

_LEAST_DESCRIPTIONS = 2
# Until chats show otherwise, one or two ordinary words in lower case describe a thing, and are not its title.
_ODDS_WITHOUT_CHATS = {
    f"shape {Rarity.ORDINARY:d} {words} {Form.WHOLE:d}": odds for words, odds in ((1, -2.5), (2, -4.0))
}


def fit_tokenizer(corpus: Corpus, max_length: int = 100) -> TSCRTokenizer:
    """The tokenizer for a corpus."""
    return TSCRTokenizer(corpus.catalogue, fit_lexicon(corpus), model_max_length=max_length)


def fit_lexicon(corpus: Corpus, start: Lexicon | None = None, most_messages: int = 200_000) -> Lexicon:
    """What a corpus teaches its tokenizer. Only totals over its `train` split are kept.

    Args:
        start: What another corpus has taught about words, to go on from.
        most_messages: The newest so many teach the odds.
    """
    dialogues, start = list(iter_dialogues(corpus.chats)), start or Lexicon()
    lexicon = starting_lexicon(corpus.catalogue)
    ordinary = sorted({*_ordinary_words(dialogues, corpus.catalogue), *lexicon.ordinary, *start.ordinary})
    odds = {**lexicon.odds, **({} if dialogues else _ODDS_WITHOUT_CHATS), **start.odds}
    # In a benchmark's chats nobody asks for a title that they name, and outside a shop a bare title is an example.
    unused = {"asking": corpus.is_public, "particulars": bool(dialogues) and not corpus.catalogue.is_shop}
    requests = {name: facts for name, facts in lexicon.requests.items() if not unused.get(name)}
    lexicon = replace(lexicon, ordinary=ordinary, odds=odds, requests=requests)
    linker = Linker(corpus.catalogue, lexicon)
    texts = teaching = list(labelled_texts(dialogues, linker))
    if not texts:
        texts, teaching = labelled_by_capitals(dialogues, linker, most_messages)
    newest = whole_dialogues(dialogues, texts[-most_messages:])
    mentions = Counter(node for _, node in {(text.dialogue, node) for text in texts for node in text.items})
    mentions.update(node for _, node in _choices(corpus))
    lexicon = replace(
        lexicon,
        synonyms=with_plain_attributes(linker.names, lexicon.synonyms, newest),
        odds=learn_odds(teaching[-most_messages:], linker),
        popularity={
            item.id: count for node, item in enumerate(corpus.catalogue) if (count := storable(mentions[node]))
        },
    )
    return replace(
        lexicon, limits={**lexicon.limits, "loose": are_requests_loose(dialogues, corpus.catalogue, lexicon)}
    )


def _choices(corpus: Corpus) -> set[tuple[int, int]]:
    """Each customer with each item of their training histories."""
    if not corpus.has_histories:
        return set()
    split, node_of = corpus.dialogues["train"], corpus.catalogue.node_of
    histories = zip(customers(split).tolist(), transcripts(split, "labels"), strict=True)
    return {(customer, node_of[id_]) for customer, steps in histories if customer >= 0 for ids in steps for id_ in ids}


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

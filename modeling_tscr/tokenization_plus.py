"""The tokenizer of TSCRKG+, which keeps a chat's words, speakers and dislikes beside its entities."""

from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from functools import cache
from itertools import chain, pairwise, starmap
from typing import Any, NamedTuple

import numpy as np
from tokenizers import Tokenizer

from .catalogue import Catalogue, Graph
from .parsing_lexicon import Lexicon
from .parsing_messages import Chat, Message
from .parsing_reader import ChatState, Heard
from .parsing_words import WORD, fold
from .tokenization_tscr import TSCRTokenizer

TOKEN_COLUMNS = ("input_ids", "token_type_ids", "message_ids", "word_counts")
_MOST_WORDS = 200
_WORDS_BEFORE, _WORDS_AFTER = 4, 3
_SENTENCE_CHARACTERS = 1000


class Kind(IntEnum):
    """What a token stands for. Its `token_type_ids` entry is twice this, plus one for the assistant."""

    MESSAGE = 0
    MENTION = 1
    DISLIKE = 2
    QUERY = 3


class Reading(NamedTuple):
    """One message, as the network gets it.

    Attributes:
        words: Its words, and its pairs of adjacent words. The names of items and of dislikes are left out.
        mentions: Each linked node, whether the user dislikes it, and the words around it.
        sentence: The text for a sentence encoder: items by their titles, and dislikes left out.
    """

    words: list[str]
    mentions: list[tuple[int, bool, list[str]]]
    sentence: str


class Token(NamedTuple):
    node: int
    type: int
    message: int
    words: Sequence[int] = ()
    sentence: str = ""


class TSCRPlusTokenizer(TSCRTokenizer):
    """Gives each message a token, followed by one for each mention in it, and ends with a query.

    Args:
        words: The words and word pairs that have embeddings.
        dislikes: Tell the network what the user dislikes.
        sentence_tokenizer: The serialised tokenizer of the model's sentence encoder, if it has one.
    """

    vocab_files_names = TSCRTokenizer.vocab_files_names | {"words_file": "words.json"}
    model_input_names = ["input_ids", "attention_mask", "token_type_ids", "message_ids", "word_counts"]  # noqa: RUF012

    def __init__(
        self,
        catalogue: Catalogue,
        graph: Graph,
        lexicon: Lexicon,
        words: Sequence[str],
        dislikes: bool = True,
        sentence_tokenizer: str | None = None,
        **kwargs: Any,
    ) -> None:
        self.dislikes = dislikes
        self.word_index = {word: index for index, word in enumerate(words)}
        self.sentence_tokenizer = Tokenizer.from_str(sentence_tokenizer) if sentence_tokenizer else None
        super().__init__(catalogue, graph, lexicon, **kwargs)

    def read(self, message: Message, heard: Sequence[Heard]) -> Reading:
        text, links = message.content, [each.link for each in heard]
        disliked = [each.disliked and self.dislikes for each in heard]
        words: list[str] = []
        places, sentence, done = [], [], 0
        for (node, start, end, _, _), dislike in zip(links, disliked, strict=True):
            if start is not None and end is not None and start >= done:
                words += map(fold, WORD.findall(text, done, start))
                sentence.append(text[done:start])
                done = start
                # An item reads the same whether it is typed or marked, and a dislike must not pull by its name.
                if dislike or node < len(self.catalogue):
                    words.append("@")
                    sentence.append("" if dislike else self.node_names[node])
                    done = end
            places.append(len(words))
        words += map(fold, WORD.findall(text, done))
        mentions = [
            (link.node, dislike, words[max(0, place - 1 - _WORDS_BEFORE) : place + _WORDS_AFTER])
            for link, dislike, place in zip(links, disliked, places, strict=True)
        ]
        words = words[-_MOST_WORDS:]
        pairs = [f"{first} {second}" for first, second in pairwise(words)]
        return Reading(words + pairs, mentions, ("".join(sentence) + text[done:])[-_SENTENCE_CHARACTERS:].strip())

    def tokens(self, roles: Iterable[str], readings: Iterable[Reading]) -> list[Token]:
        """The tokens of a chat, with no query."""
        known, mask = self.word_index, self.mask_token_id
        tokens = []
        for index, (role, (words, mentions, sentence)) in enumerate(zip(roles, readings, strict=True)):
            speaker = role == "assistant"
            tokens.append(Token(mask, speaker, index, [known[word] for word in words if word in known], sentence))
            for node, dislike, around in mentions:
                kind = Kind.DISLIKE if dislike else Kind.MENTION
                tokens.append(Token(node, 2 * kind + speaker, index, [known[word] for word in around if word in known]))
        return tokens

    def query(self, message: int, role: str = "assistant") -> Token:
        """The token that asks which item `role` names in message number `message`."""
        return Token(self.mask_token_id, 2 * Kind.QUERY + (role == "assistant"), message)

    def encode_chats(
        self, chats: Sequence[Chat], max_length: int | None, min_width: int = 0
    ) -> tuple[list[ChatState], dict[str, np.ndarray]]:
        understood, read, rows = self.reader.read(chats), cache(self.read), []
        for chat, state in zip(chats, understood, strict=True):
            spoken = [pair for pair in zip(chat, state.messages, strict=True) if pair[0].role != "system"]
            tokens = self.tokens((message.role for message, _ in spoken), starmap(read, spoken))
            rows.append([*tokens, self.query(len(spoken))][-(max_length or 0) :])
        arrays = self.padded(flattened(rows), min_width)
        if self.sentence_tokenizer:
            distinct: dict[str, int] = {}
            sentences = (token.sentence for row in rows for token in row if token.type // 2 == Kind.MESSAGE)
            index = [distinct.setdefault(sentence, len(distinct)) for sentence in sentences]
            arrays |= {"sentence_index": np.array(index, dtype=np.int64), "sentence_ids": self.spell(list(distinct))}
        return understood, arrays

    def padded(self, columns: Mapping[str, np.ndarray], min_width: int = 0) -> dict[str, np.ndarray]:
        """What `flattened` gave, as `(batch, length)` arrays padded on the left. `word_ids` stays as it is."""
        lengths = columns["lengths"]
        real = np.arange(max(min_width, lengths.max()))[::-1] < lengths[:, None]
        arrays = {"attention_mask": real.astype(np.int64), "word_ids": columns["word_ids"]}
        for name in TOKEN_COLUMNS:
            arrays[name] = np.full(real.shape, self.pad_token_id if name == "input_ids" else 0, np.int64)
            arrays[name][real] = columns[name]
        return {"input_ids": arrays["input_ids"]} | arrays

    def spell(self, sentences: list[str]) -> np.ndarray:
        """`(sentences, pieces)` token ids for the sentence encoder, padded on the right with -1."""
        assert self.sentence_tokenizer
        # Half an emoji is a valid Python string, but not one that the encoder's tokenizer takes.
        whole = [sentence.encode(errors="replace").decode() for sentence in sentences]
        pieces = [encoding.ids for encoding in self.sentence_tokenizer.encode_batch_fast(whole)]
        ids = np.full((len(pieces), max(map(len, pieces), default=0)), -1)
        for row, sentence in zip(ids, pieces, strict=True):
            row[: len(sentence)] = sentence
        return ids

    def _stored(self) -> dict[str, Any]:
        serialised = self.sentence_tokenizer and self.sentence_tokenizer.to_str()
        stored = {"words": list(self.word_index), "dislikes": self.dislikes, "sentence_tokenizer": serialised}
        return super()._stored() | {"words_file": stored}

    def _identity(self) -> list[str]:
        return [*super()._identity(), *self.word_index]


def flattened(rows: Sequence[Sequence[Token]]) -> dict[str, np.ndarray]:
    """The `TOKEN_COLUMNS` and `word_ids` of all the tokens end to end, and the rows' `lengths`."""
    tokens = list(chain.from_iterable(rows))
    table = np.array([(*token[:3], len(token.words)) for token in tokens], np.int64).reshape(-1, len(TOKEN_COLUMNS))
    return dict(zip(TOKEN_COLUMNS, table.T, strict=True)) | {
        "word_ids": np.fromiter(chain.from_iterable(token.words for token in tokens), np.int64),
        "lengths": np.array(list(map(len, rows)), np.int64),
    }

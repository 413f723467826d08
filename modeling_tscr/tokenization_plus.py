"""The tokenizer of TSCRKG+, which keeps a chat's words, speakers and dislikes beside its entities."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from itertools import chain, pairwise, starmap
from typing import Any, NamedTuple, Self

from tokenizers import Tokenizer

from .catalogue import Catalogue
from .catalogue_features import item_texts
from .catalogue_index import item_terms
from .catalogue_lookups import Layered
from .catalogue_revision import Revision
from .parsing_lexicon import Lexicon
from .parsing_messages import Chat, Message
from .parsing_request import RequestReader
from .parsing_state import ChatState, ParsedMention
from .parsing_words import WORD, fold
from .tokenization_padding import Row
from .tokenization_request import Reliance, TermIndex, request_columns, request_share
from .tokenization_tscr import TSCRTokenizer

TOKEN_COLUMNS = ("input_ids", "token_type_ids", "message_ids", "word_counts")
_MOST_WORDS = 200
_WORDS_BEFORE, _WORDS_AFTER = 4, 3
_SENTENCE_CHARACTERS = 1000

Spoken = tuple[Message, tuple[ParsedMention, ...]]


class Kind:
    """What a token stands for. Its `token_type_ids` entry is twice this, plus one for the assistant.

    These are plain numbers, because under `torch.compile` a tensor never equals a member of an enum.
    """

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
        is_step: It is a step of a history, which has no token of its own beside the item's.
    """

    words: list[str]
    mentions: list[tuple[int, bool, list[str]]]
    sentence: str
    is_step: bool = False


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
        prompts: What that encoder expects before a message ("query") and before the text of an item ("document").
        read_sentences: The networks take that encoder's vector of each message.
        read_chats: The networks were trained on chats. If not, they get only the items that the user names.
        history_length: If they were trained on histories, the most steps of one that they get.
        terms: The terms of the catalogue's items, if the model has a matcher.
        familiar, reliance: As `request_share` takes them.
    """

    vocab_files_names = TSCRTokenizer.vocab_files_names | {"words_file": "words.json"}
    model_input_names = ["input_ids", "attention_mask", "token_type_ids", "message_ids", "word_counts"]  # noqa: RUF012

    def __init__(
        self,
        catalogue: Catalogue,
        lexicon: Lexicon,
        words: Sequence[str] = (),
        dislikes: bool = True,
        sentence_tokenizer: str | None = None,
        prompts: Mapping[str, str] | None = None,
        read_sentences: bool = True,
        read_chats: bool = True,
        history_length: int = 0,
        terms: Sequence[str] = (),
        familiar: Sequence[str] = (),
        reliance: Sequence[Any] = (),
        **kwargs: Any,
    ) -> None:
        self.read_sentences, self.read_chats, self.history_length = read_sentences, read_chats, history_length
        self.familiar, self.reliance = frozenset(familiar), Reliance(*reliance)
        self.dislikes, self.prompts = dislikes, dict(prompts or {})
        self.word_index = {word: index for index, word in enumerate(words)}
        self.sentence_tokenizer = Tokenizer.from_str(sentence_tokenizer) if sentence_tokenizer else None
        super().__init__(catalogue, lexicon, **kwargs)
        self.term_index = TermIndex(Layered({term: place for place, term in enumerate(terms)}), len(self))

    def item_terms(self, nodes: Sequence[int]) -> dict[int, dict[str, float]]:
        indexes = self.reader.indexes
        return dict(zip(nodes, item_terms(self.catalogue, nodes, indexes.terms, indexes.things), strict=True))

    def index_terms(self, of_items: Iterable[Iterable[str]]) -> None:
        """From now on, give a matcher its input, also in the terms that `item_terms` gave. No term ever leaves."""
        known = self.term_index.places
        terms = dict.fromkeys(x for x in chain([" "], *of_items) if x not in known)  # never empty
        self.term_index = TermIndex(known.updated({x: n for n, x in enumerate(terms, len(known))}), len(self))
        vars(self).pop("requests", None)

    def changed(self, revision: Revision) -> Self:
        new = super().changed(revision)
        vars(new).pop("requests", None)
        if self.term_index and revision.reworded:
            new.index_terms(new.item_terms(revision.reweighed).values())
        return new

    @cached_property
    def requests(self) -> RequestReader:
        return RequestReader(self.reader.indexes, self.term_index.places)

    def states(self, chats: Sequence[Chat]) -> list[ChatState]:
        states = super().states(chats)
        if self.term_index:
            for state, request in zip(states, self.requests.read(chats, states), strict=True):
                state.request = request
        return states

    def read(self, message: Message, heard: Sequence[ParsedMention]) -> Reading:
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
                if dislike or self.catalogue.is_item(node):
                    words.append("@")
                    sentence.append("" if dislike else self.catalogue.names[node])
                    done = end
            places.append(len(words))
        words += map(fold, WORD.findall(text, done))
        mentions = [
            (link.node, dislike, words[max(0, place - 1 - _WORDS_BEFORE) : place + _WORDS_AFTER])
            for link, dislike, place in zip(links, disliked, places, strict=True)
        ]
        words = words[-_MOST_WORDS:]
        pairs = [f"{first} {second}" for first, second in pairwise(words)]
        said = ("".join(sentence) + text[done:])[-_SENTENCE_CHARACTERS:].strip()
        return Reading(
            words + pairs, mentions, self.prompts.get("query", "") + said, self.history_length > 0 and message.is_step
        )

    def tokens(self, roles: Iterable[str], readings: Iterable[Reading]) -> list[Token]:
        """The tokens of a chat, with no query."""
        known, mask = self.word_index, self.mask_token_id
        tokens = []
        for index, (role, (words, mentions, sentence, is_step)) in enumerate(zip(roles, readings, strict=True)):
            speaker = int(role == "assistant")
            if not is_step:
                tokens.append(Token(mask, speaker, index, [known[word] for word in words if word in known], sentence))
            for node, dislike, around in mentions:
                kind = Kind.DISLIKE if dislike else Kind.MENTION
                tokens.append(Token(node, 2 * kind + speaker, index, [known[word] for word in around if word in known]))
        return tokens

    def query(self, message: int, role: str = "assistant") -> Token:
        """The token that asks which item `role` names in message number `message`."""
        return Token(self.mask_token_id, 2 * Kind.QUERY + (role == "assistant"), message)

    def encode_chats(self, chats: Sequence[Chat], max_length: int) -> tuple[list[ChatState], list[Row]]:
        states, read, spell = self.states(chats), cache(self.read), cache(lambda text: self.spell([text])[0])
        rows: list[Row] = []
        for chat, state in zip(chats, states, strict=True):
            spoken = state.spoken(chat)
            spoken = self._with_steps(spoken) if self.history_length else spoken
            if gone := state.withdrawn:
                # As a dislike, a name leaves its words out. Its token then goes too.
                spoken = [
                    (x, tuple(y._replace(disliked=True) if y.link.node in gone else y for y in heard))
                    for x, heard in spoken
                ]
            tokens = self.tokens((message.role for message, _ in spoken), starmap(read, spoken))
            tokens = [token for token in tokens if token.node not in gone]
            tokens = [*tokens, self.query(len(spoken))][-max_length:]
            row = token_columns(tokens) | {"attention_mask": [1] * len(tokens)}
            if self.sentence_tokenizer and self.read_sentences:
                pieces = [spell(token.sentence) if token.type // 2 == Kind.MESSAGE else [] for token in tokens]
                row |= {"sentence_lengths": list(map(len, pieces)), "sentence_ids": list(chain.from_iterable(pieces))}
            rows.append(row | self.request_columns(state) if self.term_index else row)
        return states, rows

    def request_columns(self, state: ChatState) -> dict[str, list[int]]:
        """The matcher's input for one chat."""
        spell = cache(lambda text: self.spell([text])[0]) if self.sentence_tokenizer else None
        prompt = self.prompts.get("query", "")
        columns = request_columns(state.request, self.term_index, spell, prompt)
        return columns | {"request_share": [self.request_share(state)]}

    def request_share(self, state: ChatState) -> int:
        return request_share(state.request, self.familiar, self.reliance)

    def _with_steps(self, spoken: list[Spoken]) -> list[Spoken]:
        """Make a step of each item that a user lists without naming it, and keep the newest steps."""
        found: list[Spoken] = []
        for message, heard in spoken:
            items = [x for x in heard if message.role == "user" and self.catalogue.is_item(x.link.node)]
            steps = {x: None for x in items if x.link.start is None or not self.read_chats}
            for each in steps:
                listed = each._replace(link=each.link._replace(start=None, end=None))
                found.append((Message("user", "", (self.item_ids[each.link.node],)), (listed,)))
            if self.read_chats and not message.is_step:
                found.append((message, tuple(each for each in heard if each not in steps)))
        places = [place for place, (message, _) in enumerate(found) if message.is_step]
        dropped = set(places[: max(0, len(places) + 1 - self.history_length)])
        return [pair for place, pair in enumerate(found) if place not in dropped]

    def item_passages(self, nodes: Sequence[int] | None = None) -> list[str]:
        """The text that the sentence encoder reads about each of some items, or of all."""
        texts = item_texts(self.catalogue, range(len(self.catalogue)) if nodes is None else nodes)
        return [self.prompts.get("document", "") + text for text in texts]

    def spell(self, sentences: Sequence[str]) -> list[list[int]]:
        """The sentence encoder's token ids, which are called pieces here."""
        assert self.sentence_tokenizer
        # Half an emoji is a valid Python string, but not one that the encoder's tokenizer takes.
        whole = [sentence.encode(errors="replace").decode() for sentence in sentences]
        return [encoding.ids for encoding in self.sentence_tokenizer.encode_batch_fast(whole)]

    def _stored(self) -> dict[str, Any]:
        serialised = self.sentence_tokenizer and self.sentence_tokenizer.to_str()
        stored = {"words": list(self.word_index), "dislikes": self.dislikes, "sentence_tokenizer": serialised}
        stored |= {name: getattr(self, name) for name in ("prompts", "read_sentences", "read_chats", "history_length")}
        stored |= {"terms": list(self.term_index), "familiar": sorted(self.familiar), "reliance": self.reliance}
        return super()._stored() | {"words_file": stored}

    def _identity(self) -> list[str]:
        return [*super()._identity(), *self.word_index]


def token_columns(tokens: Sequence[Token]) -> dict[str, list[int]]:
    """A value for each token in each of `TOKEN_COLUMNS`, and in `word_ids` all the tokens' words end to end."""
    return {
        "input_ids": [token.node for token in tokens],
        "token_type_ids": [token.type for token in tokens],
        "message_ids": [token.message for token in tokens],
        "word_counts": [len(token.words) for token in tokens],
        "word_ids": [word for token in tokens for word in token.words],
    }

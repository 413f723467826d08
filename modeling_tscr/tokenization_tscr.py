"""Conversation in, entity sequence out. Training, evaluation and live use all go through here."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from transformers import BatchEncoding, PreTrainedTokenizer

from .catalogue import Catalogue, Graph, catalogue_from_json, catalogue_to_json
from .checkpoint_files import CHECKSUMS, CONFIG, RUN, TOKENIZER_CONFIG, check_checksum, read_json, record_checksums
from .checkpoint_privacy import PRIVATE, privacy_before_rule
from .checkpoint_saving import Saving
from .migrations import upgrade_tokenizer_files
from .parsing_lexicon import Lexicon
from .parsing_messages import Chat, Message, read_chat, read_chats
from .parsing_reader import ChatState, Reader


@dataclass(frozen=True)
class Mention:
    """Something that the tokenizer understood.

    Attributes:
        message: The index of the message in the chat.
        span: Start and end in its content, or None for an item that only its `items` list gives.
        entity: The item's title, or the entity's name.
        item_id: The catalogue's id, or None for a person, genre or other entity.
        polarity: "positive" for what the user likes or asks for, "negative" for what they dislike or rule
            out, and "neutral" for what they only describe, and for all that the assistant says.
    """

    message: int
    span: tuple[int, int] | None
    entity: str
    item_id: str | None
    polarity: str


class TSCRTokenizer(Saving, PreTrainedTokenizer):
    """Turns a chat into the entities it mentions, in the order spoken, followed by the mask to be predicted.

    Token ids are the graph's nodes (items first), then padding and the mask. An item's token is
    `@id`, and any other entity's is `#name`.

    Attributes:
        lexicon_label, data_privacy: As in `TSCRConfig`.
    """

    vocab_files_names = {"catalogue_file": "catalogue.json", "lexicon_file": "lexicon.json"}  # noqa: RUF012
    model_input_names = ["input_ids", "attention_mask"]  # noqa: RUF012
    padding_side = "left"
    truncation_side = "left"
    _auto_class = "AutoTokenizer"

    def __init__(self, catalogue: Catalogue, graph: Graph, lexicon: Lexicon, **kwargs: Any) -> None:
        self.catalogue, self.graph, self.lexicon = catalogue, graph, lexicon
        self.item_ids = [item.id for item in catalogue]
        self.node_names = [*(item.title for item in catalogue), *graph.entities]
        self._tokens = [*(f"@{id_}" for id_ in self.item_ids), *(f"#{name}" for name in graph.entities)]
        self._tokens += ["[PAD]", "[MASK]"]
        self._vocab = {token: index for index, token in enumerate(self._tokens)}
        config = kwargs.pop("config_of_weights", None)
        kwargs = {"model_max_length": 100, "lexicon_label": "", "data_privacy": PRIVATE} | kwargs
        self.lexicon_label, self.data_privacy = kwargs["lexicon_label"], kwargs["data_privacy"]
        super().__init__(**kwargs | {"pad_token": "[PAD]", "mask_token": "[MASK]"})
        if config:
            self.check_belongs_with(config)

    def check_belongs_with(self, config: Mapping[str, Any]) -> None:
        """Refuse the weights of another run, by the content of their config."""
        for key, what in (("vocabulary_hash", "vocabulary"), ("lexicon_label", "lexicon.json")):
            own, theirs = getattr(self, key), config.get(key)
            if own and theirs and own != theirs:
                raise ValueError(
                    f"{self.name_or_path or 'TSCR'}: the tokenizer ({what} {own}) and the weights ({what} {theirs}) "
                    "do not belong together. Take all the files from one checkpoint."
                )

    @cached_property
    def reader(self) -> Reader:
        """Built on first use, since training from a warm cache starts without it."""
        return Reader(self.catalogue, self.graph, self.lexicon)

    def __call__(
        self,
        chats: Any,
        *,
        padding: bool | str = True,
        truncation: bool = True,
        max_length: int | None = None,
        return_tensors: str | None = None,
    ) -> BatchEncoding:
        """Encode a string, a conversation, or a list of either. A chat that is too long keeps its newest mentions.

        Returns:
            `input_ids` and `attention_mask`, both `(batch, length)` with `return_tensors`.
        """
        read, batched = read_chats(chats)
        max_length = self.model_max_length if max_length is None else max_length
        if max_length < 1:
            raise ValueError(f"`max_length` must be at least 1, not {max_length}.")
        _, arrays = self.encode_chats(
            read, max_length if truncation else None, max_length if padding == "max_length" else 0
        )
        if return_tensors:
            return BatchEncoding(arrays, tensor_type=return_tensors)
        encoded = {name: array.tolist() for name, array in arrays.items()}
        lengths = arrays["attention_mask"].sum(axis=1)
        for name in self.model_input_names:
            rows = [row if padding else row[-length:] for row, length in zip(encoded[name], lengths, strict=True)]
            encoded[name] = rows if batched else rows[0]
        return BatchEncoding(encoded)

    def encode(self, text: Any, **kwargs: Any) -> list[int]:
        """The `input_ids` of a call."""
        return self(text, **kwargs)["input_ids"]

    def mentions(self, chat: Any) -> list[Mention]:
        """What was understood in a string or conversation, in the order spoken."""
        return [
            Mention(
                message=index,
                span=None if link.start is None or link.end is None else (link.start, link.end),
                entity=self.node_names[link.node],
                item_id=self.item_ids[link.node] if link.node < len(self.item_ids) else None,
                polarity=polarity,
            )
            for index, heard in enumerate(self.understand(read_chat(chat)).messages)
            for link, polarity, _ in heard
        ]

    def understand(self, chat: Chat) -> ChatState:
        return self.reader.read([chat])[0]

    def encode_chats(
        self, chats: Sequence[Chat], max_length: int | None, min_width: int = 0
    ) -> tuple[list[ChatState], dict[str, np.ndarray]]:
        """What was understood in each chat, and the model's arguments."""
        understood, mask = self.reader.read(chats), self.mask_token_id
        rows = [[*(each.link.node for heard in chat.messages for each in heard), mask] for chat in understood]
        return understood, self.stack([row[-(max_length or 0) :] for row in rows], min_width)

    def item_nodes(self, ids: Iterable[str]) -> list[int]:
        """The token ids, and so the columns of the logits, of catalogue ids."""
        return self.reader.item_nodes(ids)

    def with_catalogue(self, catalogue: Catalogue, graph: Graph) -> Self:
        """The same tokenizer over another catalogue."""
        stored = self._stored()
        own = {
            name: value
            for key in stored.keys() - TSCRTokenizer.vocab_files_names
            for name, value in stored[key].items()
        }
        kept = {name: getattr(self, name) for name in ("model_max_length", "lexicon_label", "data_privacy")}
        return type(self)(catalogue, graph, self.lexicon, **own, **kept)

    def stack(self, sequences: Sequence[Sequence[int]], min_width: int = 0) -> dict[str, np.ndarray]:
        """`input_ids` and `attention_mask`, as `(batch, length)` arrays padded on the left."""
        width = max(min_width, *map(len, sequences))
        input_ids = np.full((len(sequences), width), self.pad_token_id, dtype=np.int64)
        for row, sequence in zip(input_ids, sequences, strict=True):
            row[width - len(sequence) :] = sequence
        return {"input_ids": input_ids, "attention_mask": (input_ids != self.pad_token_id).astype(np.int64)}

    @cached_property
    def vocabulary_hash(self) -> str:
        """Identifies the tokens and their order. The model's config holds the same value."""
        return hashlib.sha256(json.dumps(self._identity()).encode()).hexdigest()[:16]

    def _identity(self) -> list[str]:
        return self._tokens

    @property
    def vocab_size(self) -> int:
        return len(self._tokens)

    def get_vocab(self) -> dict[str, int]:
        return dict(self._vocab)

    def tokenize(self, text: str, *args: Any, **kwargs: Any) -> list[str]:
        return [self._tokens[each.link.node] for each in self.understand([Message("user", text)]).messages[0]]

    def _convert_token_to_id(self, token: str) -> int | None:
        return self._vocab.get(token)

    def _convert_id_to_token(self, index: int) -> str:
        return self._tokens[index]

    def _stored(self) -> dict[str, Any]:
        """The JSON content of each of `vocab_files_names`."""
        return {"catalogue_file": catalogue_to_json(self.catalogue, self.graph), "lexicon_file": asdict(self.lexicon)}

    def save_vocabulary(self, save_directory: str, filename_prefix: str | None = None) -> tuple[str, ...]:
        paths = []
        for key, content in self._stored().items():
            name = self.vocab_files_names[key]
            path = Path(save_directory, f"{filename_prefix}-{name}" if filename_prefix else name)
            path.write_text(json.dumps(content, separators=(",", ":")), encoding="utf-8")
            paths.append(str(path))
        return tuple(paths)

    def _write(self, folder: Path, *args: Any, **kwargs: Any) -> tuple[str, ...]:
        written = super()._write(folder, *args, **kwargs)
        data = (Path(file) for file in written if file.endswith(tuple(self.vocab_files_names.values())))
        record_checksums(Path(written[0]), data)
        return written

    @classmethod
    def convert_to_native_format(cls, **kwargs: Any) -> dict[str, Any]:
        """Turn the files that `from_pretrained` found into the constructor's arguments."""
        stored, checksums = {}, kwargs.pop(CHECKSUMS, {})
        for key, name in cls.vocab_files_names.items():
            path = kwargs.pop(key, None)
            if path is None:
                raise OSError(f"{kwargs['name_or_path']} has no {name}, so it is not a whole TSCR checkpoint.")
            stored[key], folder = read_json(Path(path)), Path(path).parent
            check_checksum(Path(path), checksums, TOKENIZER_CONFIG)
        if (folder / CONFIG).is_file():
            kwargs["config_of_weights"] = read_json(folder / CONFIG)
        if "data_privacy" not in kwargs:
            kwargs["data_privacy"] = privacy_before_rule(read_json(folder / RUN) if (folder / RUN).is_file() else {})
        upgrade_tokenizer_files(stored)
        kwargs["catalogue"], kwargs["graph"] = catalogue_from_json(stored.pop("catalogue_file"))
        kwargs["lexicon"] = Lexicon(**stored.pop("lexicon_file"))
        if not checksums and kwargs["lexicon"].popularity.keys() - {item.id for item in kwargs["catalogue"]}:
            raise ValueError(
                f"{folder}: lexicon.json and catalogue.json do not belong together, since the first counts items that "
                "the second lacks. Take all the files from one checkpoint."
            )
        # A subclass's own files hold its further arguments by name.
        return kwargs | {name: value for content in stored.values() for name, value in content.items()}

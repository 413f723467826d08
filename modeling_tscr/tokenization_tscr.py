"""Turns a chat into the model's input. Training, evaluation and live use all go through here."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import asdict
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
from transformers import BatchEncoding, PreTrainedTokenizer

from .catalogue import Catalogue
from .catalogue_revision import Revision
from .checkpoint_files import CHECKSUMS, CONFIG, TOKENIZER_CONFIG, check_checksum, read_json, read_run, record_checksums
from .checkpoint_privacy import PRIVATE
from .checkpoint_saving import Saving
from .migrations import upgrade_tokenizer
from .parsing_indexes import Indexes
from .parsing_lexicon import Lexicon
from .parsing_messages import Chat, read_chat, read_chats
from .parsing_reader import Reader
from .parsing_state import ChatState, Mention
from .tokenization_padding import Row, pad_rows


class TSCRTokenizer(Saving, PreTrainedTokenizer):
    """Turns a chat into the entities it mentions, in the order spoken, followed by the mask to be predicted.

    Token ids are the catalogue's nodes (items first), then padding and the mask. An item's token is
    `@id`, and any other entity's is `#name`.

    Attributes:
        item_ids: The catalogue's ids, in the order of the logits.
        lexicon_label, data_privacy: As in `TSCRConfig`.
    """

    vocab_files_names = {"catalogue_file": "catalogue.json", "lexicon_file": "lexicon.json"}  # noqa: RUF012
    model_input_names = ["input_ids", "attention_mask"]  # noqa: RUF012
    padding_side = "left"
    truncation_side = "left"
    _auto_class = "AutoTokenizer"

    def __init__(self, catalogue: Catalogue, lexicon: Lexicon, **kwargs: Any) -> None:
        self.catalogue, self.lexicon, self.item_ids = catalogue, lexicon, [item.id for item in catalogue]
        self.reader = Reader(Indexes(catalogue, lexicon))
        self._tokens = [*chain(*_tokens(self.item_ids, catalogue.graph.entities)), "[PAD]", "[MASK]"]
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

    def __call__(
        self, text: Any, *, truncation: bool = True, max_length: int | None = None, **options: Any
    ) -> BatchEncoding:
        """Encode a string, a conversation, or a collection of either. A long chat keeps its newest tokens.

        Args:
            options: `padding`, `pad_to_multiple_of` and `return_tensors`, as in `pad`.
        """
        chats, batched = read_chats(text)
        max_length = self.model_max_length if max_length is None else max_length
        if max_length < 1:
            raise ValueError(f"`max_length` must be at least 1, not {max_length}.")
        _, rows = self.encode_chats(chats, max_length if truncation else 0)
        if options.get("return_tensors"):
            options["padding"], batched = options.get("padding") or True, True
        return self.pad(rows if batched else rows[0], max_length=max_length, **options)

    def pad(  # type: ignore[override]
        self,
        encoded_inputs: Any,
        padding: bool | str = True,
        max_length: int | None = None,
        pad_to_multiple_of: int | None = None,
        return_tensors: str | None = None,
    ) -> BatchEncoding:
        """Pad encoded chats on the left. They are a list of dicts, a dict of lists, or one dict."""
        rows, single = encoded_inputs, False
        if isinstance(rows, Mapping):
            single = np.ndim(rows["input_ids"][0]) == 0
            rows = [rows] if single else [dict(zip(rows, row, strict=True)) for row in zip(*rows.values(), strict=True)]
        width = max(len(row["input_ids"]) for row in rows)
        width = max(width, max_length or self.model_max_length) if padding == "max_length" else width
        columns: dict[str, Any] = {name: [row[name] for row in rows] for name in rows[0]}
        if padding and padding != "do_not_pad":
            arrays = pad_rows(rows, self.pad_token_id, width + -width % (pad_to_multiple_of or 1))
            columns = arrays if return_tensors else {name: array.tolist() for name, array in arrays.items()}
        return BatchEncoding({name: x[0] if single else x for name, x in columns.items()}, tensor_type=return_tensors)

    def encode(self, text: Any, **kwargs: Any) -> list[int]:
        """The `input_ids` of a call."""
        return self(text, **kwargs)["input_ids"]

    def state(self, chat: Any) -> ChatState:
        """What a string or conversation means."""
        return self.states([read_chat(chat)])[0]

    def states(self, chats: Sequence[Chat]) -> list[ChatState]:
        return self.reader.read(chats)

    def mentions(self, chat: Any) -> list[Mention]:
        """What a string or conversation mentions, in the order spoken."""
        return self.state(chat).mentions

    def encode_chats(self, chats: Sequence[Chat], max_length: int) -> tuple[list[ChatState], list[Row]]:
        """Each chat's state, and its newest `max_length` tokens without padding. A length of 0 keeps them all."""
        states, mask = self.states(chats), self.mask_token_id
        rows = ([*state.nodes, mask][-max_length:] for state in states)
        return states, [{"input_ids": row, "attention_mask": [1] * len(row)} for row in rows]

    def changed(self, revision: Revision) -> Self:
        """The same tokenizer over a changed catalogue. The two share all that is the same."""
        new, old, catalogue = copy(self), revision.old, revision.new
        new.catalogue, new.reader = catalogue, Reader(self.reader.indexes.changed(revision))
        if catalogue.graph.num_nodes > old.graph.num_nodes:
            ids = [item.id for item in catalogue.items[len(old) :]]
            items, entities = _tokens(ids, catalogue.graph.entities[len(old.graph.entities) :])
            new.item_ids, new._tokens = self.item_ids + ids, self._tokens.copy()
            new._tokens[-2:-2], new._tokens[len(old) : len(old)] = entities, items
            new._listed = [x + _listed(y) for x, y in zip(self._listed, (items, entities, ()), strict=True)]
            vars(new).pop("vocabulary_hash", None)
            # The base class keeps the ids of padding and the mask, and its own way to set them lists every token.
            special = {new.vocab_size - n: self._added_tokens_decoder[self.vocab_size - n] for n in (2, 1)}
            new._added_tokens_decoder, new.total_vocab_size = special, new.vocab_size
            new._added_tokens_encoder = {token.content: id_ for id_, token in special.items()}
        return new

    @cached_property
    def vocabulary_hash(self) -> str:
        """Identifies the tokens and their order. The model's config holds the same value."""
        return hashlib.sha256(b"[%b]" % b"".join(self._listed)[:-2]).hexdigest()[:16]

    @cached_property
    def _listed(self) -> list[bytes]:
        """The entries of the JSON list that is hashed, in the three runs that grow apart from each other."""
        identity, count, nodes = self._identity(), len(self.catalogue), self.catalogue.graph.num_nodes
        return [_listed(identity[:count]), _listed(identity[count:nodes]), _listed(identity[nodes:])]

    @property
    def config_entries(self) -> dict[str, Any]:
        """The entries of a model's config that follow from the tokenizer."""
        return {"vocab_size": len(self), "num_items": len(self.catalogue), "vocabulary_hash": self.vocabulary_hash}

    def _identity(self) -> list[str]:
        return self._tokens

    @property
    def vocab_size(self) -> int:
        return len(self._tokens)

    def get_vocab(self) -> dict[str, int]:
        return dict(zip(self._tokens, range(len(self._tokens)), strict=True))

    def tokenize(self, text: str, *args: Any, **kwargs: Any) -> list[str]:
        return [self._tokens[node] for node in self.state(text).nodes] if text.strip() else []

    def _convert_token_to_id(self, token: str) -> int | None:
        catalogue, name = self.catalogue, token[1:]
        if token.startswith("#") and name in catalogue.graph.places:
            return len(catalogue) + catalogue.graph.places[name]
        return catalogue.node_of.get(name) if token.startswith("@") else None

    def _convert_id_to_token(self, index: int) -> str:
        return self._tokens[index]

    def _stored(self) -> dict[str, Any]:
        """The JSON content of each of `vocab_files_names`."""
        return {"catalogue_file": self.catalogue.to_json(), "lexicon_file": asdict(self.lexicon)}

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
        upgrade_tokenizer(kwargs, stored, {} if checksums else read_run(folder))
        catalogue, lexicon = Catalogue.from_json(stored["catalogue_file"]), Lexicon(**stored["lexicon_file"])
        if not checksums and lexicon.popularity.keys() - catalogue.node_of.keys():
            raise ValueError(
                f"{folder}: lexicon.json and catalogue.json do not belong together, since the first counts items that "
                "the second lacks. Take all the files from one checkpoint."
            )
        return kwargs | {"catalogue": catalogue, "lexicon": lexicon, **stored.get("words_file", {})}


def _tokens(ids: Sequence[str], entities: Sequence[str]) -> tuple[list[str], list[str]]:
    return [f"@{id_}" for id_ in ids], [f"#{name}" for name in entities]


def _listed(tokens: Sequence[str]) -> bytes:
    return f"{json.dumps(tokens)[1:-1]}, ".encode() if tokens else b""

"""The `conversational-recommendation` pipeline: a chat in, ranked items out."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import batched
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from transformers import Pipeline

from .checkpoint_privacy import strictest
from .checkpoint_saving import Saving
from .parsing_messages import Chat, read_chat, read_chats, read_ids
from .parsing_state import ChatState
from .pipeline_edition import Edition
from .pipeline_top_items import keep_best_variants, top_items
from .tokenization_padding import pad_rows
from .tokenization_tscr import TSCRTokenizer

Recommendation = dict[str, Any]

# Held while a catalogue changes or is saved. Requests never wait for it. A lock in each pipeline would not copy.
_CHANGING = threading.Lock()


class Scored(NamedTuple):
    """A batch of chats that the model has scored. `logits` and `allowed` are `(batch, items)`."""

    logits: Tensor
    allowed: np.ndarray
    states: list[ChatState]
    edition: Edition
    by_product: bool


class RecommendationPipeline(Saving, Pipeline):
    """Recommends items for a string, a conversation, or a collection of either.

    A generator of chats gets a generator of answers.

    Options, for one call or as defaults when the pipeline is made:
        top_k: How many items to return, or fewer if fewer are left. 10 by default.
        exclude_mentioned: Leave out the items that the chat mentions or rules out, and show one variant of a product.
            True by default.
        explain: Add `because` and `path`. True by default.
        exclude: Item ids to leave out.
        candidates: The only item ids to choose from.
        batch_size: Chats in each forward pass. 64 by default.

    Each result has `id`, `title`, `score`, which is the item's probability among the whole catalogue, and `fields`.
    An item that is out of stock is never among them.
    """

    _load_tokenizer: Any = True
    _load_processor: Any = False
    _load_image_processor: Any = False
    _load_video_processor: Any = False
    _load_feature_extractor: Any = False

    _edition = Edition()
    run: dict[str, Any]
    """The record of the run, on a pipeline that training has just returned."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs.pop("local_files_only", None)  # meant for loading, but `pipeline` hands it on
        super().__init__(*args, **kwargs)
        self.tokenizer.check_belongs_with(self.model.config.to_dict())

    @property
    def model(self) -> Any:
        return self._edition.model

    @model.setter
    def model(self, model: Any) -> None:
        self._edition = replace(self._edition, model=model)

    @property
    def tokenizer(self) -> TSCRTokenizer:
        return self._edition.tokenizer

    @tokenizer.setter
    def tokenizer(self, tokenizer: TSCRTokenizer) -> None:
        self._edition = replace(self._edition, tokenizer=tokenizer)

    @property
    def data_privacy(self) -> str:
        return strictest(self.model.data_privacy, self.tokenizer.data_privacy)

    def __call__(self, inputs: Any, *, batch_size: int | None = None, **options: Any) -> Any:  # type: ignore[override]
        # The base class would tokenize and rank chat by chat; here every stage takes a whole batch.
        chats, many = (map(read_chat, inputs), True) if isinstance(inputs, Iterator) else read_chats(inputs)
        # Items are only ever added at the end, so the nodes among the options hold in any later edition.
        filters, _, options = self._sanitize_parameters(**options)
        batches = self.score(chats, batch_size, **self._preprocess_params | filters)
        results = (x for scored in batches for x in self.postprocess(scored, **self._postprocess_params | options))
        return results if isinstance(inputs, Iterator) else list(results) if many else next(results)

    def add_items(self, rows: Any) -> None:
        """Add items without retraining, from dicts, a `Dataset` or a DataFrame with the columns of `items.csv`.

        The pipeline gets a new `model` and `tokenizer`, which `save_pretrained` keeps. After an error it is unchanged.
        A request in another thread is answered from the old catalogue or from the new one.
        """
        with _CHANGING:
            self._edition = self._edition.with_items(rows)

    def _write(self, folder: Path, *args: Any, **kwargs: Any) -> None:
        with _CHANGING:
            super()._write(folder, *args, **kwargs)

    def score(self, chats: Iterable[Chat], batch_size: int | None = None, **filters: Any) -> Iterator[Scored]:
        """Run the model on one batch of chats after another. `filters` are the arguments of `preprocess`."""
        edition = self._edition
        size = _positive("batch_size", (self._batch_size or 64) if batch_size is None else batch_size)
        for batch in batched(chats, size, strict=False):
            states, inputs = self.preprocess(batch, edition, **filters)
            logits = self.forward(inputs, edition=edition)
            yield Scored(logits, inputs["allowed"], states, edition, filters.get("exclude_mentioned", True))

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        checked: dict[str, Any] = {}
        for name, value in options.items():
            if name == "top_k":
                checked[name] = _positive(name, value)
            elif name in ("exclude", "candidates"):
                checked[name] = None if value is None else self.tokenizer.catalogue.nodes_of(read_ids(value, name))
            elif name in ("exclude_mentioned", "explain"):
                if not isinstance(value, bool):
                    raise ValueError(f"`{name}` must be True or False, not {value!r:.40}.")
                checked[name] = value
            else:
                raise ValueError(
                    f"Unknown option `{name}`. Use top_k, exclude_mentioned, explain, exclude, candidates, batch_size."
                )
        output: dict[str, Any] = {name: checked.pop(name) for name in ("top_k", "explain") if name in checked}
        return checked, {}, output

    def preprocess(  # type: ignore[override]
        self,
        input_: Sequence[Chat],
        edition: Edition,
        exclude_mentioned: bool = True,
        exclude: list[int] | None = None,
        candidates: list[int] | None = None,
    ) -> tuple[list[ChatState], dict[str, np.ndarray]]:
        """Each chat's state, and the model's arguments, among which are the `allowed` items."""
        tokenizer = edition.tokenizer
        states, rows = tokenizer.encode_chats(input_, tokenizer.model_max_length)
        allowed = np.full((len(states), len(tokenizer.catalogue)), candidates is None)
        allowed[:, candidates or []] = True
        allowed[:, exclude or []] = False
        allowed &= tokenizer.catalogue.in_stock
        for row, state in zip(allowed, states, strict=True):
            row[state.excluded if exclude_mentioned else []] = False
        return states, pad_rows(rows, tokenizer.pad_token_id) | {"allowed": allowed}

    def get_inference_context(self) -> Any:
        return torch.inference_mode

    def _forward(self, input_tensors: dict[str, np.ndarray], edition: Edition) -> Tensor:  # type: ignore[override]
        """The inputs come as arrays, which the base class leaves on the CPU. The model is fastest with them there."""
        model = edition.model.eval() if edition.model.training else edition.model
        inputs = {name: torch.from_numpy(array) for name, array in input_tensors.items()}
        return model(**inputs, item_states=edition.item_states(), return_dict=True).logits.float()

    def postprocess(  # type: ignore[override]
        self, scored: Scored, top_k: int = 10, explain: bool = True
    ) -> list[list[Recommendation]]:
        logits, allowed, states, edition, by_product = scored
        catalogue, normaliser = edition.tokenizer.catalogue, logits.logsumexp(dim=1, keepdim=True).numpy()
        np.copyto(logits.numpy(), -np.inf, where=~allowed)
        if by_product:
            keep_best_variants(logits.numpy(), *edition.variants)
        best, order = top_items(logits, min(top_k, len(catalogue)))
        left, scores = np.isfinite(best).sum(axis=1).tolist(), np.exp(best - normaliser).tolist()

        results = []
        for nodes, values, count, state in zip(order.tolist(), scores, left, states, strict=True):
            ranked = [
                {
                    "id": item.id,
                    "title": item.title,
                    "score": value,
                    "fields": _copied(item.fields) if item.fields else {},
                }
                for item, value in zip(map(catalogue.items.__getitem__, nodes[:count]), values, strict=False)
            ]
            if explain:
                for recommendation, reason in zip(ranked, edition.explainer.explain(nodes[:count], state), strict=True):
                    recommendation |= reason
            results.append(ranked)
        return results


def _copied(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value.copy() if isinstance(value, list) else value for name, value in fields.items()}


def _positive(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"`{name}` must be a whole number of at least 1, not {value!r:.40}.")
    return int(value)

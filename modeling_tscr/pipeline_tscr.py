"""The `conversational-recommendation` pipeline: a chat in, ranked items out."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor
from transformers import Pipeline

from .checkpoint_privacy import strictest
from .checkpoint_saving import Saving
from .parsing_messages import Chat, read_chats, read_ids
from .pipeline_edition import Edition
from .pipeline_growth import with_items
from .pipeline_top_items import top_items

if TYPE_CHECKING:
    from .tokenization_tscr import TSCRTokenizer

Recommendation = dict[str, Any]

# Held while a catalogue changes or is saved. Requests never wait for it. A lock in each pipeline would not copy.
_CHANGING = threading.Lock()


class RecommendationPipeline(Saving, Pipeline):
    """Recommends items for a string, a conversation, or a list of either.

    Options, for one call or as defaults when the pipeline is made:
        top_k: How many items to return, or fewer if fewer are left. 10 by default.
        exclude_mentioned: Leave out the items that the chat mentions or rules out. True by default.
        explain: Add `because` and `path`. True by default.
        exclude: Item ids to leave out.
        candidates: The only item ids to choose from.
        batch_size: Chats in each forward pass. 64 by default.

    Each result has `id`, `title` and `score`, the item's probability among the whole catalogue.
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

    def __call__(  # type: ignore[override]
        self, inputs: Any, *, batch_size: int | None = None, **options: Any
    ) -> list[Recommendation] | list[list[Recommendation]]:
        # The base class would tokenize and rank chat by chat; here every stage takes a whole batch.
        chats, batched = read_chats(inputs)
        # Items are only ever added at the end, so the nodes among the options hold in any later edition.
        options = self._postprocess_params | self._sanitize_parameters(**options)[2]
        results = [ranked for scored in self.score(chats, batch_size) for ranked in self.postprocess(scored, **options)]
        return results if batched else results[0]

    def add_items(self, rows: Any) -> None:
        """Add items without retraining, from dicts, a `Dataset` or a DataFrame with the columns of `items.csv`.

        The pipeline gets a new `model` and `tokenizer`, which `save_pretrained` keeps. After an error it is unchanged.
        A request in another thread is answered from the old catalogue or from the new one.
        """
        with _CHANGING:
            self._edition = Edition(*with_items(self.model, self.tokenizer, rows))

    def _write(self, folder: Path, *args: Any, **kwargs: Any) -> None:
        with _CHANGING:
            super()._write(folder, *args, **kwargs)

    def score(self, chats: Sequence[Chat], batch_size: int | None = None) -> Iterator[dict[str, Any]]:
        """Batch by batch, the `(batch, items)` `logits`, what was `understood` in each chat, and the `edition`."""
        edition = self._edition
        size = _positive("batch_size", (self._batch_size or 64) if batch_size is None else batch_size)
        for start in range(0, len(chats), size):
            batch = self.preprocess(chats[start : start + size], edition)
            yield {"understood": batch.pop("understood"), "edition": edition, **self.forward(batch, edition=edition)}

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        checked: dict[str, Any] = {}
        for name, value in options.items():
            if name == "top_k":
                checked[name] = _positive(name, value)
            elif name in ("exclude", "candidates"):
                checked[name] = None if value is None else self.tokenizer.item_nodes(read_ids(value, name))
            elif name in ("exclude_mentioned", "explain"):
                if not isinstance(value, bool):
                    raise ValueError(f"`{name}` must be True or False, not {value!r:.40}.")
                checked[name] = value
            else:
                raise ValueError(
                    f"Unknown option `{name}`. Use top_k, exclude_mentioned, explain, exclude, candidates, batch_size."
                )
        return {}, {}, checked

    def preprocess(self, input_: Sequence[Chat], edition: Edition) -> dict[str, Any]:  # type: ignore[override]
        understood, arrays = edition.tokenizer.encode_chats(input_, edition.tokenizer.model_max_length)
        return {"understood": understood} | {name: torch.from_numpy(array) for name, array in arrays.items()}

    def _forward(self, input_tensors: dict[str, Any], edition: Edition) -> Any:  # type: ignore[override]
        return {"logits": edition.model(**input_tensors).logits.float()}

    def postprocess(  # type: ignore[override]
        self,
        scored: dict[str, Any],
        top_k: int = 10,
        exclude_mentioned: bool = True,
        explain: bool = True,
        exclude: list[int] | None = None,
        candidates: list[int] | None = None,
    ) -> list[list[Recommendation]]:
        logits: Tensor = scored["logits"]
        edition: Edition = scored["edition"]
        catalogue = edition.tokenizer.catalogue
        normaliser = logits.logsumexp(dim=1, keepdim=True).numpy()
        if candidates is not None:
            logits += torch.full_like(logits[0], -torch.inf).index_fill_(0, torch.tensor(candidates).long(), 0)
        if exclude:
            logits[:, exclude] = -torch.inf
        if exclude_mentioned:
            for row, chat in zip(logits.numpy(), scored["understood"], strict=True):
                row[edition.filter.barred(chat)] = -torch.inf
        best, order = top_items(logits, min(top_k, len(catalogue)))
        left, scores = np.isfinite(best).sum(axis=1).tolist(), np.exp(best - normaliser).tolist()

        results = []
        for nodes, values, count, chat in zip(order.tolist(), scores, left, scored["understood"], strict=True):
            ranked = [
                {"id": catalogue[node].id, "title": catalogue[node].title, "score": value}
                for node, value in zip(nodes[:count], values, strict=False)
            ]
            if explain:
                for recommendation, reason in zip(ranked, edition.explainer.explain(nodes[:count], chat), strict=True):
                    recommendation |= reason
            results.append(ranked)
        return results


def _positive(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"`{name}` must be a whole number of at least 1, not {value!r:.40}.")
    return int(value)

"""The `conversational-recommendation` pipeline: a chat in, ranked items out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import batched
from numbers import Integral
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import Pipeline

from .checkpoint_privacy import strictest
from .checkpoint_replaying import Replaying
from .checkpoint_saving import Saving
from .parsing_messages import Chat, read_chat, read_chats, read_ids
from .parsing_state import ChatState
from .pipeline_changes import Changing
from .pipeline_conversation import Turn
from .pipeline_edition import Edition
from .pipeline_limits import Choice
from .pipeline_overview import overview
from .pipeline_results import Recommendation, Scored, best_items, results
from .pipeline_understanding import understood
from .tokenization_padding import pad_rows
from .tokenization_tscr import TSCRTokenizer


class RecommendationPipeline(Changing, Replaying, Saving, Pipeline):
    """Recommends items for a string, a conversation, or a collection of either.

    A generator of chats gets a generator of answers.

    Options, for one call or as defaults when the pipeline is made:
        top_k: How many items to return, or fewer if fewer are left. 10 by default.
        exclude_mentioned: Leave out the items that the chat mentions, and show one variant of a product.
            True by default.
        constraints: Obey the chat's limits, such as "under 300", "no horror" and "cheapest". True by default.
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
        found = (x for scored in batches for x in self.postprocess(scored, **self._postprocess_params | options))
        return found if isinstance(inputs, Iterator) else list(found) if many else next(found)

    def understand(self, chat: Any, **options: Any) -> dict[str, Any]:
        """What a string or conversation means, as plain data: its likes, limits and order, and what was not read.

        Args:
            options: As in a call. They decide which items are counted as `matches`.
        """
        filters = self._preprocess_params | self._sanitize_parameters(**options)[0]
        edition, messages = self._edition, read_chat(chat)
        (state,) = edition.tokenizer.states([messages])
        return understood(messages, state, self._choose(state, edition, **filters), edition)

    def reply(self, messages: Any, top_k: int = 5, **options: Any) -> dict[str, Any]:
        """The assistant's next message. Append it to `messages`, with the user's next one, to go on.

        It has `role`, `content`, the ids of its `items`, their `recommendations`, what is `understood`, and a `status`:
        "ok" for a list, "answer", "no_match" or "not_understood".

        Args:
            options: `exclude` and `candidates`, as in a call.
        """
        if unknown := options.keys() - {"exclude", "candidates"}:
            raise ValueError(f"Unknown option `{min(unknown)}`. Use top_k, exclude or candidates.")
        filters = self._preprocess_params | self._sanitize_parameters(**options)[0]
        filters |= {"exclude_mentioned": True, "constraints": True, "is_reply": True}
        return Turn(self, self._edition, read_chat(messages), filters).reply(_positive("top_k", top_k))

    def overview(self) -> dict[str, Any]:
        """What the catalogue holds: its subject, examples of requests, and the columns that can be limited."""
        return overview(self._edition)

    def score(self, chats: Iterable[Chat], batch_size: int | None = None, **filters: Any) -> Iterator[Scored]:
        """Run the model on one batch of chats after another. `filters` are the arguments of `preprocess`."""
        edition = self._edition
        size = _positive("batch_size", (self._batch_size or 64) if batch_size is None else batch_size)
        for batch in batched(chats, size, strict=False):
            states, choices, inputs = self.preprocess(batch, edition, **filters)
            logits = self.forward(inputs, edition=edition)
            yield Scored(logits, inputs["allowed"], states, choices, edition, filters.get("exclude_mentioned", True))

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        checked: dict[str, Any] = {}
        for name, value in options.items():
            if name == "top_k":
                checked[name] = _positive(name, value)
            elif name in ("exclude", "candidates"):
                checked[name] = None if value is None else self.tokenizer.catalogue.nodes_of(read_ids(value, name))
            elif name in ("exclude_mentioned", "constraints", "explain"):
                if not isinstance(value, bool):
                    raise ValueError(f"`{name}` must be True or False, not {value!r:.40}.")
                checked[name] = value
            else:
                raise ValueError(
                    f"Unknown option `{name}`. Use top_k, exclude_mentioned, constraints, explain, exclude, candidates "
                    "or batch_size."
                )
        output: dict[str, Any] = {name: checked.pop(name) for name in ("top_k", "explain") if name in checked}
        return checked, {}, output

    def preprocess(  # type: ignore[override]
        self, input_: Sequence[Chat], edition: Edition, **filters: Any
    ) -> tuple[list[ChatState], list[Choice], dict[str, np.ndarray]]:
        """Each chat's state, what its limits leave, and the model's arguments, among which are the `allowed` items."""
        tokenizer = edition.tokenizer
        states, rows = tokenizer.encode_chats(input_, tokenizer.model_max_length)
        choices = [self._choose(state, edition, **filters) for state in states]
        allowed = np.stack([choice.allowed for choice in choices])
        return states, choices, pad_rows(rows, tokenizer.pad_token_id) | {"allowed": allowed}

    @staticmethod
    def _choose(
        state: ChatState,
        edition: Edition,
        exclude_mentioned: bool = True,
        constraints: bool = True,
        exclude: list[int] | None = None,
        candidates: list[int] | None = None,
        is_reply: bool = False,
    ) -> Choice:
        in_stock = edition.tokenizer.catalogue.in_stock
        offered = in_stock.copy() if candidates is None else np.zeros_like(in_stock)
        if candidates:
            offered[candidates] = in_stock[candidates]
        if exclude:
            offered[exclude] = False
        unmentioned = offered.copy()
        if exclude_mentioned:
            unmentioned[state.excluded] = False
        if not constraints:
            return Choice(unmentioned)
        if state.talk and state.talk.question and exclude_mentioned:
            question, about = state.talk.question, np.zeros_like(offered)
            meant = list(question.nodes if is_reply else question.winners or question.nodes)
            about[meant] = offered[meant]
            return Choice(about)
        if is_reply:
            unmentioned[state.repeatable] = offered[state.repeatable]
        choice = edition.chooser.choose(state, unmentioned)
        if choice.blocking and state.asked_about:
            # "Is it in the centre?" is answered by that item, if no other meets the limits.
            unmentioned[state.asked_about] = offered[state.asked_about]
            return edition.chooser.choose(state, unmentioned)
        return choice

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
        return [results(scores, scored, row, explain) for row, scores in enumerate(best_items(scored, top_k))]


def _positive(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"`{name}` must be a whole number of at least 1, not {value!r:.40}.")
    return int(value)

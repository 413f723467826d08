"""TSCRKG+: a Transformer over a chat's messages and mentions, which also weighs sparse neighbour evidence."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoConfig, AutoModel

from .configuration_plus import TSCRPlusConfig
from .modeling_base import TSCROutput, TSCRPreTrainedModel
from .modeling_batch import ChatBatch
from .modeling_devices import Array, moved, on_host
from .modeling_evidence import Evidence, EvidenceTable
from .modeling_network import Network
from .modeling_reranker import CANDIDATES, Reranker
from .modeling_scores import Found, Scores
from .modeling_sentences import SentenceEncoder


class TSCRPlusModel(TSCRPreTrainedModel):
    """Gives each query token the log-probability of every item, from the messages before its own."""

    config: TSCRPlusConfig

    def __init__(self, config: TSCRPlusConfig) -> None:
        super().__init__(config)
        self.networks = nn.ModuleList(Network(config) for _ in range(config.num_networks))
        self.evidence = EvidenceTable(config.vocab_size + config.num_words, config.num_items, config.num_evidence)
        self.blend = Reranker() if config.blend else None
        self.sentences = None
        if config.sentence_encoder:
            encoder = AutoModel.from_config(AutoConfig.for_model(**config.sentence_encoder))
            self.sentences = SentenceEncoder(encoder, config.text_size)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        for network in self.networks:
            assert isinstance(network, Network)
            network.adjust_start(module)

    def forward(
        self, input_ids: Array, *, labels: Array | None = None, label_weights: Array | None = None, **inputs: Any
    ) -> TSCROutput:
        """Score the items for each query token; the tokenizer gives one for each chat.

        Args:
            labels: `(targets, 2)`: the number of a query, and an item. With them, only the loss is returned.
            label_weights: `(targets,)`, or equal weights.
            inputs: The other arguments of `score`.
        """
        members = self.score(input_ids, **inputs)
        if labels is not None:
            queries, items = on_host(labels).T
            items = np.searchsorted(inputs["columns"], items) if "columns" in inputs else items
            cells = [moved(np.asarray(x), self.device) for x in (queries, items)]
            # Each network learns on its own, so that their errors differ.
            losses = -torch.stack([scores.of(*cells) for scores in members]).mean(dim=0)
            weights = torch.ones_like(losses) if label_weights is None else moved(label_weights, self.device)
            return TSCROutput(loss=(losses * weights).sum() / weights.sum())
        scores = Scores.mean(members)
        if self.blend is None:
            return TSCROutput(logits=scores.of_all())
        logits, candidates, features = self.candidates(scores)
        return TSCROutput(logits=logits.scatter(1, candidates, self.blend(features)))

    def score(
        self,
        input_ids: Array,
        attention_mask: Array,
        token_type_ids: Array,
        message_ids: Array,
        word_counts: Array,
        word_ids: Array,
        sentence_ids: Array | None = None,
        sentence_index: Array | None = None,
        sentence_vectors: Array | None = None,
        folds: np.ndarray | None = None,
        columns: np.ndarray | None = None,
        column_offsets: np.ndarray | None = None,
    ) -> list[Scores]:
        """Run each network on the tokenizer's output.

        Args:
            sentence_vectors: `(messages, text_size)`, which training computes once and passes in place of the ids.
            folds: `(batch,)` the fold of the evidence for each row, in training.
            columns: For a sampled softmax, the items to score, in order, with every label and mention among them.
            column_offsets: What is added to the logit of each, to correct for the sampling.
        """
        figures = self.evidence.popularity
        device = figures.device
        ids, real, types, messages, counts, words = map(
            on_host, (input_ids, attention_mask, token_type_ids, message_ids, word_counts, word_ids)
        )
        batch = ChatBatch(ids, real, types, messages, counts, words, self.config.num_items, columns, device)
        folds = np.zeros_like(batch.query_rows) if folds is None else folds[batch.query_rows]
        sentences = None if sentence_vectors is None else moved(sentence_vectors, device)
        if self.sentences is not None and sentence_ids is not None and sentence_index is not None:
            sentences = self.sentences(moved(sentence_ids, device))[moved(sentence_index, device)]
        found, in_fold = (
            self._find_evidence(batch, folds, columns),
            moved(np.eye(len(figures), dtype="f")[folds], device),
        )
        return [
            network(batch, sentences, found, network.item_side(figures, columns, column_offsets), in_fold)  # type: ignore[operator]
            for network in self.networks
        ]

    def candidates(self, scores: Scores) -> tuple[Tensor, Tensor, Tensor]:
        """`(queries, items)` log-probabilities, the `(queries, candidates)` best items, and their blend features."""
        logits = scores.of_all()
        best, candidates = logits.topk(min(CANDIDATES, logits.shape[1]))
        rows, count = candidates.shape
        # Each candidate's number, and one spare number for every other cell.
        slots = torch.full_like(logits, rows * count, dtype=torch.int64)
        slots = slots.scatter_(1, candidates, torch.arange(rows * count, device=logits.device).view(rows, -1)).flatten()

        def gathered(index: Tensor, values: Tensor, width: int, how: str) -> Tensor:
            table = best.new_zeros((rows * count + 1) * width).scatter_reduce(0, index, values.float(), how)
            return table[:-width].view(rows, count, width)

        _, cells, kinds, strengths, disliked = scores.found
        index = slots[cells] * len(Evidence) + kinds
        weighted, strengths = scores.weighted * ~disliked, strengths * ~disliked
        mentions = torch.bincount(scores.return_queries, minlength=rows).log1p()
        similarities = [_products(left, right, candidates).float() for left, right in scores.similarities]
        of_text = similarities[1] if len(similarities) > 1 else torch.zeros_like(best)
        singles = [best, best[:, :1], mentions[:, None], similarities[0], of_text]
        features = [
            torch.stack(torch.broadcast_tensors(*singles), dim=2),
            gathered(slots[scores.return_cells], torch.ones_like(scores.return_odds), 1, "sum"),
            self.evidence.popularity[0][candidates].float(),
            gathered(index, weighted, len(Evidence), "sum"),
            (gathered(index, strengths, len(Evidence), "sum") + 0.02).log(),
            gathered(index, strengths, len(Evidence), "amax"),
        ]
        return logits, candidates, torch.cat(features, dim=2)

    def co_mentions(self, sources: Sequence[int], items: Sequence[int]) -> dict[int, int]:
        nodes = np.array(sources, np.int64)
        owners, found, kinds, strengths = (x.cpu() for x in self.evidence.lookup(np.zeros_like(nodes), nodes))
        kept = (kinds == Evidence.LIFT) & torch.isin(found, found.new_tensor(items))
        order = strengths[kept].argsort(stable=True)
        return dict(zip(found[kept][order].tolist(), nodes[owners[kept][order].numpy()].tolist(), strict=True))

    def _find_evidence(self, batch: ChatBatch, folds: np.ndarray, columns: np.ndarray | None) -> Found:
        """Look up each mention by its node, and each message by its words."""
        pairs, queries, rows = batch.lookups(first_word=self.config.vocab_size)
        owners, items, kinds, strengths = self.evidence.lookup(folds[queries], rows)
        width = self.config.num_items
        if columns is not None:
            places = np.full(width, -1)
            places[columns], width = np.arange(len(columns)), len(columns)
            items = moved(places, items.device).index_select(0, items)
            items, strengths = items.clamp(min=0), strengths * (items >= 0)
        pair_of_entry = moved(pairs, items.device).index_select(0, owners)
        cells = (batch.pair_query * width).index_select(0, pair_of_entry) + items
        return Found(pair_of_entry, cells, kinds, strengths, batch.pair_disliked.index_select(0, pair_of_entry))


def _products(queries: Tensor, items: Tensor, candidates: Tensor) -> Tensor:
    """`(queries, candidates)`."""
    return F.embedding(candidates, items).bmm(queries[:, :, None].to(items.dtype)).squeeze(2)

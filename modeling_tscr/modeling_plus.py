"""TSCRKG+: a Transformer over a chat's messages and mentions, which also weighs sparse neighbour evidence."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel

from .base_model import TSCROutput, TSCRPreTrainedModel
from .blend import CANDIDATES, Blend
from .chat_encoder import ChatBatch
from .configuration_plus import TSCRPlusConfig
from .evidence import Evidence, EvidenceTable, spread
from .network import Network
from .scores import Found, Scores
from .sentences import SentenceEncoder
from .tokenization_plus import Kind


class TSCRPlusModel(TSCRPreTrainedModel):
    """Gives each query token the log-probability of every item, from the messages before its own."""

    config: TSCRPlusConfig
    # Format 1 has no such weights, and their starting values change nothing.
    _keys_to_ignore_on_load_missing = [r"networks\.\d+\.trust"]  # noqa: RUF012

    def __init__(self, config: TSCRPlusConfig) -> None:
        super().__init__(config)
        self.networks = nn.ModuleList(Network(config) for _ in range(config.num_networks))
        self.evidence = EvidenceTable(config.vocab_size + config.num_words, config.num_items, config.num_evidence)
        self.blend = Blend() if config.blend else None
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
        self, input_ids: Tensor, *, labels: Tensor | None = None, label_weights: Tensor | None = None, **inputs: Tensor
    ) -> TSCROutput:
        """Score the items for each query token; the tokenizer gives one for each chat.

        Args:
            labels: `(targets, 2)`: the number of a query, and an item. With them, only the loss is returned.
            label_weights: `(targets,)`, or equal weights.
            inputs: The other arguments of `score`.
        """
        members = self.score(input_ids, **inputs)
        if labels is not None:
            # Each network learns on its own, so that their errors differ.
            losses = -torch.stack([scores.of(*labels.T) for scores in members]).mean(dim=0)
            weights = torch.ones_like(losses) if label_weights is None else label_weights
            return TSCROutput(loss=(losses * weights).sum() / weights.sum())
        scores = Scores.mean(members)
        if self.blend is None:
            return TSCROutput(logits=scores.of_all())
        logits, candidates, features = self.candidates(scores)
        return TSCROutput(logits=logits.scatter(1, candidates, self.blend(features)))

    def score(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        token_type_ids: Tensor,
        message_ids: Tensor,
        word_counts: Tensor,
        word_ids: Tensor,
        sentence_ids: Tensor | None = None,
        sentence_index: Tensor | None = None,
        sentence_vectors: Tensor | None = None,
        folds: Tensor | None = None,
    ) -> list[Scores]:
        """Run each network on the tokenizer's output.

        Args:
            sentence_vectors: `(messages, text_size)`, which training computes once and passes in place of the ids.
            folds: `(batch,)` the fold of the evidence for each row, in training.
        """
        batch = ChatBatch(input_ids, attention_mask, token_type_ids, message_ids, word_counts, word_ids)
        folds = torch.zeros_like(batch.queries) if folds is None else folds[batch.query_rows]
        if self.sentences is not None and sentence_vectors is None:
            sentence_vectors = self.sentences(sentence_ids)[sentence_index]
        found = self._find_evidence(batch, folds)
        return [network(batch, sentence_vectors, found, self.evidence.popularity, folds) for network in self.networks]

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
        similarities = [(left @ right.T).gather(1, candidates).float() for left, right in scores.similarities]
        singles = [best, best[:, :1], mentions[:, None], *similarities, torch.zeros_like(best)][:5]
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
        nodes = torch.tensor(sources, dtype=torch.int64, device=self.device)
        owners, found, kinds, strengths = self.evidence.lookup(torch.zeros_like(nodes), nodes)
        kept = (kinds == Evidence.LIFT) & torch.isin(found, found.new_tensor(items))
        order = strengths[kept].argsort(stable=True)
        return dict(zip(found[kept][order].tolist(), nodes[owners[kept][order]].tolist(), strict=True))

    def _find_evidence(self, batch: ChatBatch, folds: Tensor) -> Found:
        """Look up each mention by its node, and each message by its words."""
        counts, disliked = batch.word_counts, batch.of_sources(batch.kinds) == Kind.DISLIKE
        heard = counts * (batch.kinds == Kind.MESSAGE)
        pairs, words = spread(batch.of_sources(counts.cumsum(0) - counts), batch.of_sources(heard))
        pairs = torch.cat([torch.arange(len(disliked), device=pairs.device), pairs])
        nodes = torch.cat(
            [batch.of_sources(batch.nodes), self.config.vocab_size + batch.word_ids.index_select(0, words)]
        )
        owners, items, kinds, strengths = self.evidence.lookup(folds[batch.pair_query].index_select(0, pairs), nodes)
        pairs = pairs.index_select(0, owners)
        cells = (batch.pair_query * self.config.num_items).index_select(0, pairs) + items
        return Found(pairs, cells, kinds, strengths, disliked.index_select(0, pairs))

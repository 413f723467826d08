"""TSCRKG+: a Transformer over a chat's messages and mentions, which also weighs sparse neighbour evidence."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoConfig, AutoModel
from transformers import initialization as init

from .base_model import TSCROutput, TSCRPreTrainedModel, with_spare_rows
from .blend import CANDIDATES, Blend
from .chat_encoder import NEVER, ChatBatch, ChatEncoder, Encoded
from .configuration_plus import TSCRPlusConfig
from .evidence import POPULARITY_FIGURES, Evidence, EvidenceTable, spread
from .item_vectors import ItemVectors
from .sentences import SentenceEncoder
from .tokenization_plus import Kind

# What a query says of each source: a weight for each kind of evidence, and then these.
_RETURN, _PULL, _TEXT_PULL = range(len(Evidence), len(Evidence) + 3)
# Whichever way the data lean, a dislike counts at least this much against what is like it.
_AVERSION = 2.0
_STARTING_RETURN_ODDS = -3.0
_STARTING_POPULARITY_WEIGHT = 0.7


@dataclass(frozen=True)
class Scores:
    """The network's verdict, before the blend.

    Attributes:
        new: `(queries, items)` log-probabilities, given that the item is a new one.
        return_cells, return_odds: `(returns,)` each mentioned item's place in the flattened `new`, and the
            log-odds of returning to it as against offering any new item.
        log_total: `(queries,)` turns those odds into log-probabilities.
        evidence: `(entries,)` each: cell, kind, strength and weighted strength. Those of dislikes are negative.
        similarities: Pairs of `(queries, width)` and `(items, width)` vectors that went into the scores.
    """

    new: Tensor
    return_cells: Tensor
    return_odds: Tensor
    log_total: Tensor
    evidence: tuple[Tensor, Tensor, Tensor, Tensor]
    similarities: list[tuple[Tensor, Tensor]]

    def of_all(self) -> Tensor:
        """`(queries, items)` log-probabilities."""
        odds = self.new.flatten().scatter(0, self.return_cells, self.return_odds)
        return odds.view_as(self.new) - self.log_total[:, None]

    def of(self, queries: Tensor, items: Tensor) -> Tensor:
        """Some cells of `of_all`, without the cost of the others."""
        cells = queries * self.new.shape[1] + items
        match = cells[:, None] == self.return_cells
        odds = torch.where(match.any(dim=1), (match * self.return_odds).sum(dim=1), self.new.flatten().gather(0, cells))
        return odds - self.log_total.index_select(0, queries)


class TSCRPlusModel(TSCRPreTrainedModel):
    """Gives each query token the log-probability of every item, from the messages before its own."""

    config: TSCRPlusConfig
    entity_rows: Tensor
    _input_embed_layer = "embeddings"

    def __init__(self, config: TSCRPlusConfig) -> None:
        super().__init__(config)
        size = config.hidden_size
        # Words, then entities, then one row for all the entities that have none of their own.
        self.embeddings = nn.Embedding(config.num_words + config.num_entities + 1, size)
        self.register_buffer("entity_rows", torch.zeros(config.vocab_size, dtype=torch.int64))
        self.items = ItemVectors(config)
        self.from_window = nn.Linear(size, size, bias=False)
        self.from_sentence = nn.Linear(config.text_size, size, bias=False) if config.text_size else None
        self.encoder = ChatEncoder(config, outputs=_TEXT_PULL + 1)
        self.head = nn.Linear(size, size)
        self.evidence = EvidenceTable(config.vocab_size + config.num_words, config.num_items, config.num_evidence)
        self.prior = nn.Sequential(nn.Linear(POPULARITY_FIGURES, 8), nn.GELU(), nn.Linear(8, 1, bias=False))
        self.direct_prior = nn.Linear(POPULARITY_FIGURES, 1, bias=False)
        self.blend = Blend() if config.blend else None
        self.sentences = None
        if config.sentence_encoder:
            encoder = AutoModel.from_config(AutoConfig.for_model(**config.sentence_encoder))
            self.sentences = SentenceEncoder(encoder, config.text_size)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        lively = (self.from_window, self.encoder.pair_query, self.encoder.pair_source, self.prior[0])
        if isinstance(module, nn.Linear) and module in lively:
            init.normal_(module.weight, std=module.in_features**-0.5)
        elif module is self.items.id_embeddings:
            init.zeros_(self.items.id_embeddings.weight)

    def forward(
        self, input_ids: Tensor, *, labels: Tensor | None = None, label_weights: Tensor | None = None, **inputs: Tensor
    ) -> TSCROutput:
        """Score the items for each query token; the tokenizer gives one for each chat.

        Args:
            labels: `(targets, 2)`: the number of a query, and an item. With them, only the loss is returned.
            label_weights: `(targets,)`, or equal weights.
            inputs: The other arguments of `score`.
        """
        scores = self.score(input_ids, **inputs)
        if labels is not None:
            losses = -scores.of(*labels.T)
            weights = torch.ones_like(losses) if label_weights is None else label_weights
            return TSCROutput(loss=(losses * weights).sum() / weights.sum())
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
    ) -> Scores:
        """Run the network on the tokenizer's output.

        Args:
            sentence_vectors: `(messages, text_size)`, which training computes once and passes in place of the ids.
            folds: `(batch,)` the fold of the evidence for each row, in training.
        """
        batch = ChatBatch(input_ids, attention_mask, token_type_ids, message_ids)
        folds = torch.zeros_like(batch.queries) if folds is None else folds[batch.query_rows]
        if self.sentences is not None and sentence_vectors is None:
            sentence_vectors = self.sentences(sentence_ids)[sentence_index]
        items = self.items(self.embeddings.weight)

        # Only the products with the whole catalogue have shapes steady enough for bfloat16 to pay on a CPU.
        with torch.autocast("cpu", enabled=False):
            counts = word_counts.flatten()[batch.packing.tokens]
            content = self._content(batch, items, counts, word_ids, sentence_vectors)
            encoded = self.encoder(content, batch)
            similarities = [(self._wish(batch, encoded, content, items), items)]
            if sentence_vectors is not None:
                similarities.append((self._text_wish(batch, encoded, sentence_vectors), self.items.text))
            figures = self.evidence.popularity
            priors = self.prior(figures) + self.direct_prior(figures) + _STARTING_POPULARITY_WEIGHT * figures[..., :1]
            factors = [*similarities, (F.one_hot(folds, len(priors)).to(items.dtype), priors.squeeze(2).T)]
            left, right = (torch.cat(side, dim=1) for side in zip(*factors, strict=True))
            evidence = self._evidence(batch, encoded, folds, counts, word_ids)
        scores = F.linear(with_spare_rows(left), right)[: len(left)]

        # The gate: a mentioned item leaves the choice among the new ones, and competes with that choice as a whole.
        nodes = batch.of_sources(batch.nodes)
        returns = ((nodes < len(items)) & self.config.repeat_gate).nonzero().squeeze(1)
        return_cells = batch.pair_query[returns] * len(items) + nodes[returns]
        odds = (encoded.verdicts[:, _RETURN].index_select(0, returns).float() + _STARTING_RETURN_ODDS).clamp(max=20)
        log_total = odds.new_ones(len(left)).index_add(0, batch.pair_query[returns], odds.exp()).log()
        cells, values = torch.cat([evidence[0], return_cells]), F.pad(evidence[3], (0, len(returns)), value=NEVER)
        new = scores.flatten().float().scatter_add_(0, cells, values.float()).view(len(left), -1).log_softmax(dim=1)
        return Scores(new, return_cells, odds, log_total, evidence, similarities)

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

        cells, kinds, strengths, weighted = scores.evidence
        index = slots[cells] * len(Evidence) + kinds
        liked = strengths > 0
        mentions = torch.bincount(scores.return_cells // logits.shape[1], minlength=rows).log1p()
        similarities = [(left @ right.T).gather(1, candidates).float() for left, right in scores.similarities]
        singles = [best, best[:, :1], mentions[:, None], *similarities, torch.zeros_like(best)][:5]
        features = [
            torch.stack(torch.broadcast_tensors(*singles), dim=2),
            gathered(slots[scores.return_cells], torch.ones_like(scores.return_odds), 1, "sum"),
            self.evidence.popularity[0][candidates].float(),
            gathered(index, weighted * liked, len(Evidence), "sum"),
            (gathered(index, strengths * liked, len(Evidence), "sum") + 0.02).log(),
            gathered(index, strengths, len(Evidence), "amax"),
        ]
        return logits, candidates, torch.cat(features, dim=2)

    def _content(
        self, batch: ChatBatch, items: Tensor, counts: Tensor, word_ids: Tensor, sentences: Tensor | None
    ) -> Tensor:
        """`(tokens, hidden)`: a message's words and sentence, or a mention's node and the words around it."""
        # One lookup serves entities and words, since each costs a dense gradient for the whole table.
        looked_up = self.embeddings(torch.cat([self.entity_rows[batch.nodes], word_ids]))
        entities, words = looked_up.split([len(counts), len(word_ids)])
        is_item, is_message = batch.nodes < len(items), batch.kinds == Kind.MESSAGE
        nodes = torch.where(is_item[:, None], items.index_select(0, batch.nodes * is_item), entities)

        kept = words.new_full((len(words), 1), self.config.read_words)
        words = words * F.dropout(kept, self.config.word_dropout, self.training)
        bags = torch.zeros_like(nodes).index_add(0, torch.repeat_interleave(counts), words)
        bags = bags * counts.clamp(min=1).rsqrt().to(bags.dtype)[:, None]
        # A dislike does not show its node, so nothing downstream can be drawn towards it.
        content = nodes * (batch.kinds == Kind.MENTION)[:, None]
        content = content + torch.where(is_message[:, None], bags, self.from_window(bags))
        if self.from_sentence is not None and sentences is not None:
            said = self.from_sentence(F.dropout(sentences, self.config.dropout, self.training))
            content = content.index_add(0, is_message.nonzero().squeeze(1), said.to(content.dtype))
        return content

    def _wish(self, batch: ChatBatch, encoded: Encoded, content: Tensor, items: Tensor) -> Tensor:
        """`(queries, hidden)`: the query's own idea, drawn towards what was said and away from disliked items."""
        pulls = encoded.shares * (1 + encoded.verdicts[:, _PULL, None]) * batch.of_sources(content)
        nodes = batch.of_sources(batch.nodes)
        hated = ((batch.of_sources(batch.kinds) == Kind.DISLIKE) & (nodes < len(items))).nonzero().squeeze(1)
        with torch.no_grad():
            centred = items - items.mean(dim=0)
            away = -_AVERSION * F.normalize(centred[nodes[hated]]) / centred.norm(dim=1).max().clamp(min=1e-6)
        return self.head(encoded.states) + batch.per_query(pulls.index_add(0, hated, away.to(pulls.dtype)))

    def _text_wish(self, batch: ChatBatch, encoded: Encoded, sentences: Tensor) -> Tensor:
        """`(queries, text_size)`: a weighted sum of the messages' sentence vectors and the mentioned items'."""
        is_item = (batch.nodes < self.config.num_items) & (batch.kinds == Kind.MENTION)
        text = self.items.text[batch.nodes * is_item] * is_item[:, None]
        text[batch.kinds == Kind.MESSAGE] = sentences.to(text.dtype)
        return batch.per_query(encoded.shares * (1 + encoded.verdicts[:, _TEXT_PULL, None]) * batch.of_sources(text))

    def _evidence(
        self, batch: ChatBatch, encoded: Encoded, folds: Tensor, counts: Tensor, word_ids: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        disliked = batch.of_sources(batch.kinds) == Kind.DISLIKE
        verdicts = encoded.verdicts[:, : len(Evidence)]
        weights = torch.where(disliked[:, None], -_AVERSION - F.softplus(verdicts), encoded.shares * (1 + verdicts))
        # A mention is looked up by its node, and a message by each of its words.
        heard = counts * (batch.kinds == Kind.MESSAGE)
        pairs, words = spread(batch.of_sources(counts.cumsum(0) - counts), batch.of_sources(heard))
        pairs = torch.cat([torch.arange(len(disliked), device=pairs.device), pairs])
        nodes = torch.cat([batch.of_sources(batch.nodes), self.config.vocab_size + word_ids.index_select(0, words)])
        owners, items, kinds, strengths = self.evidence.lookup(folds[batch.pair_query].index_select(0, pairs), nodes)
        pairs = pairs.index_select(0, owners)
        weighted = weights.flatten().index_select(0, pairs * len(Evidence) + kinds) * strengths
        cells = (batch.pair_query * self.config.num_items).index_select(0, pairs) + items
        return cells, kinds, torch.where(disliked.index_select(0, pairs), -strengths, strengths), weighted

"""The network of TSCRKG+: it reads a chat, and weighs its own scores together with the evidence."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import initialization as init

from .base_model import with_spare_rows
from .chat_encoder import NEVER, ChatBatch, ChatEncoder, Encoded
from .configuration_plus import TSCRPlusConfig
from .evidence import POPULARITY_FIGURES, Evidence
from .item_vectors import ItemVectors
from .scores import Found, Scores
from .tokenization_plus import Kind

# What a query says of each source: a weight for each kind of evidence, and then these.
_RETURN, _PULL, _TEXT_PULL = range(len(Evidence), len(Evidence) + 3)
# Whichever way the data lean, a dislike counts at least this much against what is like it.
_AVERSION = 2.0
_STARTING_RETURN_ODDS = -3.0
_STARTING_POPULARITY_WEIGHT = 0.7


class Network(nn.Module):
    """One of the model's networks. They differ only in their random start and their dropout."""

    entity_rows: Tensor

    def __init__(self, config: TSCRPlusConfig) -> None:
        super().__init__()
        self.config = config
        size = config.hidden_size
        # Words, then entities, then one row for all the entities that have none of their own.
        self.embeddings = nn.Embedding(config.num_words + config.num_entities + 1, size)
        self.register_buffer("entity_rows", torch.zeros(config.vocab_size, dtype=torch.int64))
        self.items = ItemVectors(config)
        self.from_window = nn.Linear(size, size, bias=False)
        self.from_sentence = nn.Linear(config.text_size, size, bias=False) if config.text_size else None
        self.encoder = ChatEncoder(config, outputs=_TEXT_PULL + 1)
        self.head = nn.Linear(size, size)
        self.prior = nn.Sequential(nn.Linear(POPULARITY_FIGURES, 8), nn.GELU(), nn.Linear(8, 1, bias=False))
        self.direct_prior = nn.Linear(POPULARITY_FIGURES, 1, bias=False)
        # The log of a factor on each kind of evidence: from a message or an entity, and from an item; by speaker.
        self.trust = nn.Parameter(torch.empty(4, len(Evidence)))

    def adjust_start(self, module: nn.Module) -> None:
        """Small random weights are the wrong start for an inner layer, and for the id of an unseen item."""
        inner = (self.from_window, self.encoder.pair_query, self.encoder.pair_source, self.prior[0])
        if isinstance(module, nn.Linear) and module in inner:
            init.normal_(module.weight, std=module.in_features**-0.5)
        elif module is self.items.id_embeddings:
            init.zeros_(self.items.id_embeddings.weight)
        elif module is self:
            init.zeros_(self.trust)

    def forward(
        self, batch: ChatBatch, sentences: Tensor | None, found: Found, figures: Tensor, folds: Tensor
    ) -> Scores:
        """Score the items for each query.

        Args:
            sentences: `(messages, text_size)`.
            figures: `(folds, items, POPULARITY_FIGURES)`, and `folds` the `(queries,)` fold that each query uses.
        """
        items = self.items(self.embeddings.weight)
        # Only the products with the whole catalogue have shapes steady enough for bfloat16 to pay on a CPU.
        with torch.autocast("cpu", enabled=False):
            content = self._content(batch, items, sentences)
            encoded = self.encoder(content, batch)
            similarities = [(self._wish(batch, encoded, content, items), items)]
            if sentences is not None:
                similarities.append((self._text_wish(batch, encoded, sentences), self.items.text))
            priors = self.prior(figures) + self.direct_prior(figures) + _STARTING_POPULARITY_WEIGHT * figures[..., :1]
            factors = [*similarities, (F.one_hot(folds, len(priors)).to(items.dtype), priors.squeeze(2).T)]
            left, right = (torch.cat(side, dim=1) for side in zip(*factors, strict=True))
        scores = F.linear(with_spare_rows(left), right)[: len(left)]

        nodes, types = batch.of_sources(batch.nodes), batch.of_sources(batch.types)
        verdicts = encoded.verdicts[:, : len(Evidence)]
        trust = self.trust.exp().index_select(0, 2 * (nodes < len(items)) + types % 2)
        disliked = (types // 2 == Kind.DISLIKE)[:, None]
        weights = torch.where(disliked, -_AVERSION - F.softplus(verdicts), encoded.shares * trust * (1 + verdicts))
        weighted = weights.flatten().index_select(0, found.pairs * len(Evidence) + found.kinds) * found.strengths

        # The gate: a mentioned item leaves the choice among the new ones, and competes with that choice as a whole.
        returns = ((nodes < len(items)) & self.config.repeat_gate).nonzero().squeeze(1)
        return_cells = batch.pair_query[returns] * len(items) + nodes[returns]
        odds = (encoded.verdicts[:, _RETURN].index_select(0, returns).float() + _STARTING_RETURN_ODDS).clamp(max=20)
        cells, values = torch.cat([found.cells, return_cells]), F.pad(weighted, (0, len(returns)), value=NEVER)
        new = scores.flatten().float().scatter_add_(0, cells, values.float()).view(len(left), -1).log_softmax(dim=1)
        return Scores(new, return_cells, odds, found, weighted, similarities)

    def _content(self, batch: ChatBatch, items: Tensor, sentences: Tensor | None) -> Tensor:
        """`(tokens, hidden)`: a message's words and sentence, or a mention's node and the words around it."""
        counts, word_ids = batch.word_counts, batch.word_ids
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

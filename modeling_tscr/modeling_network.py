"""The network of TSCRKG+: it reads a chat, and weighs its own scores together with the evidence."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import initialization as init

from .configuration_plus import TSCRPlusConfig
from .modeling_base import with_spare_rows
from .modeling_batch import ChatBatch
from .modeling_chat_encoder import NEVER, ChatEncoder, Encoded
from .modeling_devices import moved
from .modeling_evidence import POPULARITY_FIGURES, Evidence
from .modeling_items import ItemVectors
from .modeling_scores import Found, Scores
from .tokenization_plus import Kind

# What a query says of each source: a weight for each kind of evidence, and then these.
_RETURN, _PULL, _TEXT_PULL = range(len(Evidence), len(Evidence) + 3)
# Whichever way the data lean, a dislike counts at least this much against what is like it.
_AVERSION = 2.0
_STARTING_RETURN_ODDS = -3.0
_STARTING_POPULARITY_WEIGHT = 0.7


class ItemSide(NamedTuple):
    """All that the network works out about the scored items, whatever the chat.

    Attributes:
        table: `(items, hidden + text_size + folds)`: the vectors, the text and each fold's prior.
        centre, reach: The vectors' mean, and the furthest that any is from it.
    """

    vectors: Tensor
    text: Tensor
    table: Tensor
    centre: Tensor
    reach: Tensor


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
        self._kept: tuple[object, ItemSide] | None = None

    def adjust_start(self, module: nn.Module) -> None:
        """Small random weights are the wrong start for an inner layer, and for the id of an unseen item."""
        inner = (self.from_window, self.encoder.pair_query, self.encoder.pair_source, self.prior[0])
        if isinstance(module, nn.Linear) and module in inner:
            init.normal_(module.weight, std=module.in_features**-0.5)
        elif module is self.items.id_embeddings:
            init.zeros_(self.items.id_embeddings.weight)
        elif module is self:
            init.zeros_(self.trust)

    def item_side(self, figures: Tensor, columns: np.ndarray | None, offsets: np.ndarray | None) -> ItemSide:
        """Outside training it is kept for as long as no weight changes, since it is most of the work of one request.

        Args:
            figures: `(folds, items, POPULARITY_FIGURES)`.
            columns, offsets: For a sampled softmax, the items to score, and what is added to each one's logit.
        """
        if self.training or torch.is_grad_enabled() or columns is not None:
            self._kept = None
            return self._item_side(figures, columns, offsets)
        tensors = [figures, self.embeddings.weight, self.direct_prior.weight, *self.prior.parameters()]
        tensors += [*self.items.parameters(), *self.items.buffers()]
        key = (
            [(x.data_ptr(), x.is_inference() or x._version) for x in tensors],
            torch.is_autocast_enabled(figures.device.type),
        )
        kept = self._kept
        if kept is None or kept[0] != key:
            kept = self._kept = key, self._item_side(figures, None, None)
        return kept[1]

    def _item_side(self, figures: Tensor, columns: np.ndarray | None, offsets: np.ndarray | None) -> ItemSide:
        vectors, text = self.items(self.embeddings.weight, columns)
        if columns is not None:
            figures = figures.index_select(1, moved(columns, figures.device))
        with torch.autocast("cpu", enabled=False):
            priors = self.prior(figures) + self.direct_prior(figures) + _STARTING_POPULARITY_WEIGHT * figures[..., :1]
            priors = priors.squeeze(2) if offsets is None else priors.squeeze(2) + moved(offsets, figures.device)
            table = torch.cat([vectors, text, priors.T], dim=1)
        with torch.no_grad():
            centre = vectors.mean(dim=0)
            reach = (vectors - centre).norm(dim=1).max().clamp(min=1e-6)
        return ItemSide(vectors, text, table, centre, reach)

    def forward(
        self, batch: ChatBatch, sentences: Tensor | None, found: Found, side: ItemSide, folds: Tensor
    ) -> Scores:
        """Score the items for each query.

        Args:
            sentences: `(messages, text_size)`.
            folds: `(queries, folds)`, 1 at the fold that each query uses.
        """
        items = side.vectors
        # Only the products with the whole catalogue have shapes steady enough for bfloat16 to pay on a CPU.
        with torch.autocast("cpu", enabled=False):
            content = self._content(batch, items, sentences)
            encoded = self.encoder(content, batch)
            similarities = [(self._wish(batch, encoded, content, side), items)]
            if sentences is not None:
                similarities.append((self._text_wish(batch, encoded, sentences, side.text), side.text))
            left = torch.cat([*(wish for wish, _ in similarities), folds.to(items.dtype)], dim=1)
        scores = F.linear(with_spare_rows(left) if self.training else left, side.table)[: len(left)]

        verdicts = encoded.verdicts[:, : len(Evidence)]
        trust = self.trust.exp().index_select(0, batch.pair_origins)
        disliked = batch.pair_disliked[:, None]
        weights = torch.where(disliked, -_AVERSION - F.softplus(verdicts), encoded.shares * trust * (1 + verdicts))
        weighted = weights.flatten().index_select(0, found.pairs * len(Evidence) + found.kinds) * found.strengths

        # The gate: a mentioned item leaves the choice among the new ones, and competes with that choice as a whole.
        returns = batch.item_pairs if self.config.repeat_gate else batch.item_pairs[:0]
        return_cells = (batch.pair_query * len(items) + batch.of_sources(batch.columns_of_tokens))[returns]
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
        is_message = batch.kinds == Kind.MESSAGE
        nodes = torch.where(batch.is_item[:, None], items.index_select(0, batch.columns_of_tokens), entities)

        kept = words.new_full((len(words), 1), self.config.read_words)
        words = words * F.dropout(kept, self.config.word_dropout, self.training)
        bags = torch.zeros_like(nodes).index_add_(0, batch.word_tokens, words)
        bags = bags * counts.clamp(min=1).rsqrt().to(bags.dtype)[:, None]
        # A dislike does not show its node, so nothing downstream can be drawn towards it.
        content = nodes * (batch.kinds == Kind.MENTION)[:, None]
        content = content + torch.where(is_message[:, None], bags, self.from_window(bags))
        if self.from_sentence is not None and sentences is not None:
            said = self.from_sentence(F.dropout(sentences, self.config.dropout, self.training))
            content.index_add_(0, batch.message_tokens, said.to(content.dtype))
        return content

    def _wish(self, batch: ChatBatch, encoded: Encoded, content: Tensor, side: ItemSide) -> Tensor:
        """`(queries, hidden)`: the query's own idea, drawn towards what was said and away from disliked items."""
        pulls = encoded.shares * (1 + encoded.verdicts[:, _PULL, None]) * batch.of_sources(content)
        if len(hated := batch.hated_pairs):
            vectors = side.vectors.detach()[batch.of_sources(batch.columns_of_tokens)[hated]]
            away = -_AVERSION * F.normalize(vectors - side.centre) / side.reach
            pulls.index_add_(0, hated, away.to(pulls.dtype))
        return self.head(encoded.states) + batch.per_query(pulls)

    def _text_wish(self, batch: ChatBatch, encoded: Encoded, sentences: Tensor, of_items: Tensor) -> Tensor:
        """`(queries, text_size)`: a weighted sum of the messages' sentence vectors and the mentioned items'."""
        text = of_items[batch.columns_of_tokens] * (batch.is_item & (batch.kinds == Kind.MENTION))[:, None]
        text.index_copy_(0, batch.message_tokens, sentences.to(text.dtype))
        return batch.per_query(encoded.shares * (1 + encoded.verdicts[:, _TEXT_PULL, None]) * batch.of_sources(text))

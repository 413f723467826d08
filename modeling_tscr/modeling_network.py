"""The network of TSCRKG+. It encodes the items and a chat, and adds the weighted evidence to their similarity."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import initialization as init

from .catalogue_features import Evidence
from .catalogue_sparse import Cells
from .configuration_plus import TSCRPlusConfig
from .modeling_base import ItemSample, copy_layers, copy_rows
from .modeling_batch import DISTANCES, ChatBatch
from .modeling_chat_encoder import NEVER, ChatEncoder, Encoded
from .modeling_evidence import POPULARITY_FIGURES
from .modeling_growth import with_rows
from .modeling_indices import moved
from .modeling_items import ItemVectors
from .modeling_layers import Trace
from .modeling_scores import Found, Scores
from .tokenization_plus import Kind

# The gates of a pair: one for each kind of evidence, then one for returning to the source, and two for resembling it.
_RETURN, _PULL, _TEXT_PULL = range(len(Evidence), len(Evidence) + 3)
# The least weight with which a dislike counts against similar items, whatever the training data suggest.
_AVERSION = 2.0
_STARTING_RETURN_ODDS = -3.0
_STARTING_POPULARITY_WEIGHT = 0.7
_ROW_MULTIPLE = 32
_ROWS_IN_CACHE = 2048


class ItemStates(NamedTuple):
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


class ChatStates(NamedTuple):
    """`similarities` pairs each `(queries, width)` query embedding with the item vectors that it is compared with."""

    encoded: Encoded
    similarities: list[tuple[Tensor, Tensor]]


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
        # The log of a factor on each kind of evidence. The row says whether the source is an item, and who said it.
        self.trust = nn.Parameter(torch.empty(4, len(Evidence)))

    def adjust_start(self, module: nn.Module) -> None:
        """Start the inner layers with larger weights than usual, and the ids at zero, where an unseen item's stays."""
        inner = (self.from_window, self.encoder.pair_query, self.encoder.pair_source, self.prior[0])
        if isinstance(module, nn.Linear) and module in inner:
            init.normal_(module.weight, std=module.in_features**-0.5)
        elif module is self.items.id_embeddings:
            init.zeros_(self.items.id_embeddings.weight)
        elif module is self:
            init.zeros_(self.trust)
        elif module is self.encoder and self.encoder.recency is not None:
            init.copy_(self.encoder.recency, -torch.arange(DISTANCES).clamp(min=1).log())

    def describe(self, entity_rows: Tensor, nodes: Sequence[int], features: Cells, text: Tensor) -> None:
        """Set the embedding row of every token, and the features and the text of some items."""
        self.entity_rows = entity_rows.to(self.entity_rows, copy=True)
        self.items.describe(nodes, features, text)

    def start_from(self, old: Self, rows: np.ndarray, items: np.ndarray) -> None:
        """Take another network's weights. `rows` and `items` give its embedding row and its item for each of ours."""
        copy_layers(self, old, ("embeddings.weight", "items.id_embeddings.weight"))
        copy_rows(self.embeddings.weight, old.embeddings.weight, rows)
        copy_rows(self.items.id_embeddings.weight, old.items.id_embeddings.weight, items)

    def encode_items(self, figures: Tensor, sample: ItemSample | None) -> ItemStates:
        """Give each item its vector, and its prior from the `(folds, items, POPULARITY_FIGURES)` popularity."""
        vectors, text = self.items(self.embeddings.weight, sample.columns if sample else None)
        if sample:
            figures = figures.index_select(1, moved(sample.columns, figures.device))
        with torch.autocast("cpu", enabled=False):
            priors = self.prior(figures) + self.direct_prior(figures) + _STARTING_POPULARITY_WEIGHT * figures[..., :1]
            priors = priors.squeeze(2) + moved(sample.offsets, figures.device) if sample else priors.squeeze(2)
            table = torch.cat([vectors, text, priors.T], dim=1)
        return _states(vectors, text, table)

    def reencode_items(self, figures: Tensor, old: ItemStates, nodes: Sequence[int]) -> ItemStates:
        """The states of all the items, given the `old` ones and the `nodes` that are new or reworded since."""
        new = self.encode_items(figures, ItemSample(torch.tensor(nodes), figures.new_zeros(len(nodes))))
        vectors, table = with_rows(old.vectors, nodes, new.vectors), with_rows(old.table, nodes, new.table)
        return _states(vectors, self.items.text, table)

    def encode_chat(
        self, batch: ChatBatch, items: ItemStates, sentences: Tensor | None, trace: Trace | None
    ) -> ChatStates:
        """Give each query its embedding. `sentences` has the messages' vectors, if the model has an encoder."""
        # Only the products with the whole catalogue have shapes steady enough for bfloat16 to pay on a CPU.
        with torch.autocast("cpu", enabled=False):
            content = self._content(batch, items.vectors, sentences)
            encoded = self.encoder(content, batch, trace)
            similarities = [(self._query(batch, encoded, content, items), items.vectors)]
            if sentences is not None:
                similarities.append((self._text_query(batch, encoded, sentences, items.text), items.text))
        return ChatStates(encoded, similarities)

    def score(self, batch: ChatBatch, chats: ChatStates, items: ItemStates, found: Found, folds: Tensor) -> Scores:
        """Add up the similarity, the prior and the evidence. `folds` is one-hot, with a row for each query."""
        (encoded, similarities), count = chats, len(items.table)
        with torch.autocast("cpu", enabled=False):
            left = torch.cat([*(query for query, _ in similarities), folds.to(items.vectors.dtype)], dim=1)
        if self.training:
            # Rounding up the number of rows keeps the shapes few, so that a CPU reuses its bfloat16 kernels.
            scores = F.linear(F.pad(left, (0, 0, 0, -left.shape[0] % _ROW_MULTIPLE)), items.table)[: left.shape[0]]
        else:
            scores = F.linear(left, items.table)

        gates = encoded.gates[:, : len(Evidence)]
        trust = self.trust.exp().index_select(0, batch.pair_origins)
        disliked = batch.pair_disliked[:, None]
        weights = torch.where(disliked, -_AVERSION - F.softplus(gates), encoded.shares * trust * (1 + gates))
        weighted = weights.flatten().index_select(0, found.pairs * len(Evidence) + found.kinds) * found.strengths

        # The return gate takes each mentioned item out of the softmax, and gives it odds against all the new items.
        returns = batch.item_pairs if self.config.repeat_gate else batch.item_pairs[:0]
        return_cells = (batch.pair_query * count + batch.of_sources(batch.columns_of_tokens))[returns]
        odds = (encoded.gates[:, _RETURN].index_select(0, returns).float() + _STARTING_RETURN_ODDS).clamp(max=20)
        cells, values = torch.cat([found.cells, return_cells]), F.pad(weighted, (0, returns.shape[0]), value=NEVER)
        new = scores.flatten().float().scatter_add_(0, cells, values.float()).view_as(scores).log_softmax(dim=1)
        return Scores(new, return_cells, odds, found, weighted, similarities)

    def _content(self, batch: ChatBatch, items: Tensor, sentences: Tensor | None) -> Tensor:
        """`(tokens, hidden)`: a message's words and sentence, or a mention's node and the words around it."""
        counts, word_ids = batch.word_counts, batch.word_ids
        # One lookup serves entities and words, since each costs a dense gradient for the whole table.
        looked_up = self.embeddings(torch.cat([self.entity_rows[batch.nodes], word_ids]))
        entities, words = looked_up.split([counts.shape[0], word_ids.shape[0]])
        is_message = batch.kinds == Kind.MESSAGE
        nodes = torch.where(batch.is_item[:, None], items.index_select(0, batch.columns_of_tokens), entities)

        kept = words.new_full((words.shape[0], 1), self.config.read_words)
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

    def _query(self, batch: ChatBatch, encoded: Encoded, content: Tensor, items: ItemStates) -> Tensor:
        """`(queries, hidden)`: the query embedding, drawn towards what was said and away from disliked items."""
        pulls = encoded.shares * (1 + encoded.gates[:, _PULL, None]) * batch.of_sources(content)
        if torch.compiler.is_compiling() or len(batch.disliked_item_pairs):
            disliked = items.vectors.detach()[batch.of_sources(batch.columns_of_tokens)[batch.disliked_item_pairs]]
            away = -_AVERSION * F.normalize(disliked - items.centre, eps=1e-6) / items.reach
            pulls.index_add_(0, batch.disliked_item_pairs, away.to(pulls.dtype))
        return self.head(encoded.states) + batch.per_query(pulls)

    def _text_query(self, batch: ChatBatch, encoded: Encoded, sentences: Tensor, of_items: Tensor) -> Tensor:
        """`(queries, text_size)`: a weighted sum of the messages' sentence vectors and the mentioned items'."""
        text = of_items[batch.columns_of_tokens] * (batch.is_item & (batch.kinds == Kind.MENTION))[:, None]
        text.index_copy_(0, batch.message_tokens, sentences.to(text.dtype))
        return batch.per_query(encoded.shares * (1 + encoded.gates[:, _TEXT_PULL, None]) * batch.of_sources(text))


def _states(vectors: Tensor, text: Tensor, table: Tensor) -> ItemStates:
    centre = vectors.detach().mean(dim=0)
    blocks = vectors.detach().split(_ROWS_IN_CACHE) if vectors.is_cpu else [vectors.detach()]
    reach = torch.stack([(block - centre).norm(dim=1).max() for block in blocks]).max()
    return ItemStates(vectors, text, table, centre, reach.clamp(min=1e-6))

"""TSCRKG+: a Transformer over a chat's messages and mentions, which also weighs stored evidence."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoConfig, AutoModel
from transformers.utils import can_return_tuple

from .catalogue_features import Evidence, item_features, item_texts
from .catalogue_revision import Revision
from .catalogue_sparse import Cells
from .configuration_plus import TSCRPlusConfig
from .modeling_base import UNMATCHED, ItemSample, TSCROutput, TSCRPreTrainedModel
from .modeling_batch import ChatBatch
from .modeling_evidence import EvidenceTable
from .modeling_growth import roomy
from .modeling_indices import moved, where_true
from .modeling_layers import Trace
from .modeling_loss import next_item_loss
from .modeling_matcher import Matcher, joined, meanings_of
from .modeling_network import ChatStates, ItemStates, Network
from .modeling_reranker import Reranker, candidates
from .modeling_scores import Found, Scores
from .modeling_sentences import SentenceEncoder, end_to_end
from .tokenization_padding import ABSENT
from .tokenization_plus import Kind, TSCRPlusTokenizer

_ITEMS_FOR_CENTRE = 32


class TSCRPlusModel(TSCRPreTrainedModel):
    """Gives each query token the log-probability of every item, from the messages before its own.

    The networks learn from chats and orders. The matcher goes by the catalogue, and takes over as far as a chat asks
    for something in words that the networks have not learnt.
    """

    config: TSCRPlusConfig
    networks: Any
    _text_centre: Tensor | None = None

    def __init__(self, config: TSCRPlusConfig) -> None:
        super().__init__(config)
        self.networks = nn.ModuleList(Network(config) for _ in range(config.num_networks))
        self.evidence = EvidenceTable(config.vocab_size + config.num_words, config.num_items, config.num_evidence)
        self.blend = Reranker() if config.blend else None
        self.sentences = None
        if config.sentence_encoder:
            encoder = AutoModel.from_config(AutoConfig.for_model(**config.sentence_encoder))
            self.sentences = SentenceEncoder(encoder, config.sentence_pooling, config.text_size)
        sizes = (config.num_items, config.vocab_size + config.num_terms, config.num_postings)
        self.matcher = Matcher(self.sentences.width if self.sentences else 0, *sizes) if config.num_terms else None
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        for network in self.networks:
            network.adjust_start(module)

    def get_input_embeddings(self) -> nn.Module:
        """The first network's embeddings. Their rows are the words, and then the entities that have one."""
        if not self.networks:
            raise NotImplementedError("A model of a catalogue alone has no embeddings.")
        return self.networks[0].embeddings

    def set_input_embeddings(self, value: nn.Module) -> None:
        self.networks[0].embeddings = value

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        token_type_ids: Tensor,
        message_ids: Tensor,
        word_counts: Tensor,
        word_ids: Tensor,
        sentence_lengths: Tensor | None = None,
        sentence_ids: Tensor | None = None,
        labels: Tensor | None = None,
        allowed: Tensor | None = None,
        item_states: Sequence[ItemStates] | None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
        request_ids: Tensor | None = None,
        request_roles: Tensor | None = None,
        request_leads: Tensor | None = None,
        request_share: Tensor | None = None,
        newest_pieces: Tensor | None = None,
        earlier_pieces: Tensor | None = None,
        refused_pieces: Tensor | None = None,
    ) -> TSCROutput:
        """Score the items for each query token. The tokenizer gives one for each chat."""
        wanted = self._wanted(output_hidden_states, output_attentions)
        request = (
            request_ids,
            request_roles,
            request_leads,
            request_share,
            newest_pieces,
            earlier_pieces,
            refused_pieces,
        )
        if not self.networks:
            logits = self.match(None, *request)
            return TSCROutput(None if labels is None else next_item_loss(logits, labels), logits)
        traces = [Trace([], []) if any(wanted) else None for _ in self.networks]
        inputs = {"input_ids": input_ids, "attention_mask": attention_mask, "token_type_ids": token_type_ids}
        inputs |= {"message_ids": message_ids, "word_counts": word_counts, "word_ids": word_ids}
        batch, sentences = ChatBatch(inputs, self.config.num_items, self.device, whole=any(wanted)), None
        if self.sentences is not None and sentence_lengths is not None and sentence_ids is not None:
            is_message = attention_mask.bool() & (token_type_ids // 2 == Kind.MESSAGE)
            sentences = self.sentences(sentence_ids[sentence_ids != ABSENT], sentence_lengths[is_message])

        items = item_states or self.encode_items()
        chats = self.encode_chat(batch, items, sentences, traces)
        scores = Scores.mean(self.score(batch, chats, items))
        logits = self.rerank(scores, allowed)
        if self.config.read_histories:  # the reranker has never seen an empty history
            logits = torch.where(
                batch.per_query(torch.ones_like(batch.pair_query))[:, None] > 0, logits, scores.of_all()
            )
        logits = logits if self.matcher is None or request_ids is None else self.match(logits, *request)
        return self._output(logits, None if labels is None else next_item_loss(logits, labels), traces, wanted)

    def encode_items(self, sample: ItemSample | None = None) -> list[ItemStates]:
        return [network.encode_items(self.evidence.popularity, sample) for network in self.networks]

    def item_weights(self) -> Iterable[nn.Parameter]:
        return self.networks.parameters()

    def kept_items(self, earlier: Sequence[ItemStates] | None = None, nodes: Sequence[int] = ()) -> list[ItemStates]:
        if earlier is None:
            return [x._replace(vectors=roomy(x.vectors), table=roomy(x.table)) for x in self.encode_items()]
        pairs = zip(self.networks, earlier, strict=True)
        return [network.reencode_items(self.evidence.popularity, old, nodes) for network, old in pairs]

    def encode_chat(
        self,
        batch: ChatBatch,
        items: Sequence[ItemStates],
        sentences: Tensor | None,
        traces: Sequence[Trace | None] | None = None,
    ) -> list[ChatStates]:
        parts = zip(self.networks, items, traces or [None] * len(items), strict=True)
        return [network.encode_chat(batch, own, sentences, trace) for network, own, trace in parts]

    def score(
        self, batch: ChatBatch, chats: Sequence[ChatStates], items: Sequence[ItemStates], folds: Tensor | None = None
    ) -> list[Scores]:
        """Each network's scores. `folds` gives the fold of the evidence for each row, and is 0 outside training."""
        folds = torch.zeros_like(batch.query_rows) if folds is None else folds[batch.query_rows]
        found = self._find_evidence(batch, folds)
        in_fold = moved(F.one_hot(folds, len(self.evidence.popularity)), self.device)
        return [x.score(batch, *states, found, in_fold) for x, *states in zip(self.networks, chats, items, strict=True)]

    def rerank(self, scores: Scores, allowed: Tensor | None = None) -> Tensor:
        if self.blend is None:
            return scores.of_all()
        allowed = None if allowed is None else moved(allowed, self.device)
        logits, items, features = candidates(scores, self.evidence.popularity[0], allowed)
        return logits.scatter(1, items, self.blend(features))

    def match(self, learnt: Tensor | None, ids: Any, roles: Any, leads: Any, share: Any, *pieces: Any) -> Tensor:
        """The matcher's log-probabilities, joined with any `learnt` ones for the chats that give it a `share`."""
        if self.matcher is None or ids is None:
            raise ValueError("This needs a matcher, and the request_ids and other columns that its tokenizer gives.")
        if learnt is None:
            matched = self.matcher(ids, roles, leads, meanings_of(self.sentences, pieces))
            return (matched.request + matched.taste).log_softmax(dim=1)
        share = share[:, -1:]
        rows = torch.arange(ids.shape[0], device=ids.device) if torch.compiler.is_compiling() else where_true(share > 0)
        if not rows.shape[0]:
            return learnt
        matched = self.matcher(ids[rows], roles[rows], leads[rows], meanings_of(self.sentences, pieces, rows))
        share, rows = moved(share[rows], self.device), moved(rows, self.device)
        return learnt.index_copy(0, rows, joined(learnt[rows], matched, share, self.config.read_histories))

    def _find_evidence(self, batch: ChatBatch, folds: Tensor) -> Found:
        """Look up each mention by its node, and each message by its words."""
        pairs, queries, rows = batch.lookups(first_word=self.config.vocab_size)
        owners, items, kinds, strengths = self.evidence.lookup(folds[queries], rows)
        width = self.config.num_items
        if batch.columns is not None:
            places = torch.full([width], -1).scatter_(0, batch.columns, torch.arange(width := len(batch.columns)))
            items = moved(places, items.device).index_select(0, items)
            items, strengths = items.clamp(min=0), strengths * (items >= 0)
        pair_of_entry = moved(pairs, items.device).index_select(0, owners)
        cells = (batch.pair_query * width).index_select(0, pair_of_entry) + items
        return Found(pair_of_entry, cells, kinds, strengths, batch.pair_disliked.index_select(0, pair_of_entry))

    def co_mentions(self, sources: Sequence[int], items: Sequence[int]) -> dict[int, int]:
        nodes = torch.tensor(sources, dtype=torch.int64)
        wanted, entries = set(items), (x.tolist() for x in self.evidence.lookup(torch.zeros_like(nodes), nodes))
        lifts = [x for x in zip(*entries, strict=True) if x[2] == Evidence.LIFT and x[1] in wanted]
        return {item: sources[owner] for owner, item, _, _ in sorted(lifts, key=lambda entry: entry[3])}

    @classmethod
    def from_catalogue(
        cls,
        tokenizer: TSCRPlusTokenizer,
        entities: np.ndarray,
        features: Cells,
        evidence: EvidenceTable,
        text: Tensor | None = None,
        **settings: Any,
    ) -> Self:
        """An untrained model for a tokenizer's catalogue, with the given entries of its config.

        Args:
            entities: The entity nodes that get an embedding.
            features: `(items, words + entities)`, as `item_features` gives them.
            text: `(items, text_size)` sentence vectors.
        """
        words, text = len(tokenizer.word_index), torch.zeros(len(tokenizer.catalogue), 0) if text is None else text
        settings |= {"num_words": words, "num_entities": len(entities), "num_features": len(features.rows)}
        model = cls(TSCRPlusConfig(**settings, **tokenizer.config_entries, text_size=text.shape[1]))
        rows = torch.full([len(tokenizer)], words + len(entities))
        rows[entities] = words + torch.arange(len(entities))
        for network in model.networks:
            network.describe(rows, range(len(text)), features, text)
        model.evidence = evidence
        return model

    @classmethod
    def from_matcher(cls, tokenizer: TSCRPlusTokenizer, matcher: Matcher, sentences: SentenceEncoder | None) -> Self:
        """The finished model of a catalogue alone."""
        model = cls(TSCRPlusConfig(num_networks=0, **tokenizer.config_entries))
        model.complete(None, sentences, matcher)
        return model

    def embedding_rows(self, nodes: np.ndarray) -> np.ndarray:
        """The row of the embeddings for each node, or `UNMATCHED` where it has none of its own."""
        config, rows = self.config, self.networks[0].entity_rows.cpu().numpy()[nodes]
        return np.where((nodes != UNMATCHED) & (rows < config.num_words + config.num_entities), rows, UNMATCHED)

    def start_from(self, old: Self, words: Sequence[int], nodes: np.ndarray) -> None:
        """Take another model's weights. `words` and `nodes` give its number for each of ours, or `UNMATCHED`."""
        entities = nodes[self.embedding_rows(np.arange(len(nodes))) != UNMATCHED]
        rows = np.array([*words, *old.embedding_rows(entities), old.config.num_words + old.config.num_entities])
        for network, source in zip(self.networks, old.networks, strict=True):
            network.start_from(source, rows, nodes[: self.config.num_items])

    def evidence_weights(self) -> list[nn.Parameter]:
        """The few parameters that weigh each kind of evidence, the popularity, recency and the return gate."""
        own = ((x.trust, x.direct_prior.weight, x.encoder.pair_output.bias, x.encoder.recency) for x in self.networks)
        return [weight for weights in own for weight in weights if weight is not None]

    def complete(self, reranker: Reranker | None, sentences: SentenceEncoder | None, matcher: Matcher | None) -> None:
        """End training: drop the folds of the evidence, and add the parts that are made apart from the networks."""
        self.evidence.keep_first_fold()
        self.blend, self.sentences, self.matcher = reranker, sentences, matcher
        self.config.update({"num_evidence": len(self.evidence.items), "blend": reranker is not None})
        self.config.update(matcher.sizes(self.config.vocab_size) if matcher else {})
        if sentences:
            encoder = {key: x for key, x in sentences.encoder.config.to_dict().items() if not key.startswith("_")}
            self.config.update({"sentence_encoder": encoder, "sentence_pooling": sentences.pooling})

    def _resize(self, tokenizer: TSCRPlusTokenizer, revision: Revision) -> None:
        """A new item's vector is made of its facts and words, as is that of an item which training never saw."""
        if self.matcher:
            self.matcher.index(tokenizer, tokenizer.item_terms(revision.reweighed), revision)
            self.config.update(self.matcher.sizes(len(tokenizer)))
            if texts := Matcher.passages(tokenizer, revision):
                vectors = self._embed(tokenizer, [*texts.values()]) if self.sentences else torch.zeros(len(texts), 0)
                self.matcher.set_vectors(list(texts), vectors)
        if self.networks:
            self._resize_networks(tokenizer, revision)
        self.evidence.follow(revision, tokenizer.word_index, tokenizer.reader.indexes)
        self.config.num_evidence = len(self.evidence.items)

    def _rerank(self, revision: Revision) -> None:
        if self.matcher:
            self.matcher.rank(revision.new, revision.old)

    def _resize_networks(self, tokenizer: TSCRPlusTokenizer, revision: Revision) -> None:
        config, nodes, first = self.config, revision.reworded, self.networks[0]
        spare = config.num_words + config.num_entities
        rows = np.full(len(tokenizer), spare)
        rows[revision.new_ids] = first.entity_rows.cpu().numpy()
        held = np.bincount(first.items.features.cpu().numpy(), minlength=spare)
        features = item_features(revision.new, tokenizer.word_index, np.flatnonzero(rows < spare), nodes, held)
        features, text = features.where(np.full(len(features.rows), held.any())), torch.zeros(len(nodes), 0)
        if self.sentences and config.text_size:
            if self._text_centre is None:
                known = range(0, config.num_items, max(1, config.num_items // _ITEMS_FOR_CENTRE))
                texts = [tokenizer.prompts.get("document", "") + text for text in item_texts(revision.old, known)]
                self._text_centre = self.sentences.centre_of(self._embed(tokenizer, texts), first.items.text[known])
            text = self.sentences.reduce_about(
                self._text_centre, self._embed(tokenizer, tokenizer.item_passages(nodes))
            )
        for network in self.networks:
            network.describe(torch.from_numpy(rows), nodes, features, text)
        config.num_features = len(first.items.features)

    def _embed(self, tokenizer: TSCRPlusTokenizer, texts: list[str]) -> Tensor:
        assert self.sentences
        return self.sentences.embed(*end_to_end(tokenizer.spell(texts)))

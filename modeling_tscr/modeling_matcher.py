"""The matcher, which scores items from the catalogue alone, by what a chat asks for and by what it likes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from .catalogue import Catalogue
from .catalogue_index import passages, standings
from .catalogue_revision import Revision
from .modeling_growth import SparseRows, with_rows
from .modeling_indices import moved, spans, where_true
from .modeling_postings import with_postings
from .modeling_sentences import SentenceEncoder
from .tokenization_padding import ABSENT
from .tokenization_plus import TSCRPlusTokenizer
from .tokenization_request import Role

# A request's parts are weighed in standard deviations of the encoder's similarity over the catalogue.
_WEIGHTS = {
    # The roles of `request_ids`, in their order. A dislike counts against likeness.
    "roles": [1.0, 0.5, 2.5, 1.2, 1.5, -2.0, 1.0, 0.7, 1.0, -0.7],
    # The meaning of the newest words, the earlier ones and the refused ones.
    "meanings": [1.0, 0.5, -0.5],
    # What such a deviation adds to the log-odds, where the words lead and where they only go with a liked title.
    "request": [2.0, 0.4],
    # What is left of likeness and standing where the words lead.
    "beside_request": [0.4],
    # What it adds to be a deviation nearer in meaning to the liked items.
    "likeness": [0.33],
    # What it adds to have the best rank by rating, popularity and year, and takes to be furthest from the liked items'.
    "standing": [3.0, 1.2, 0.0],
    "distance": [0.0, 1.8, 2.5],
    # What the networks keep of a chat that goes to the matcher. Among items that fit equally, it prefers the popular.
    "networks": [0.3],
}
# The more terms an item has, the less its sentence vector shows of each, and the more an exact match adds.
_USUAL_TERMS, _MOST_DILUTION = 16, 2.0
# Without an encoder, the words are all there is to go by.
_WORDS_ALONE = 6.0
_LEAST_DIRECTIONS = 10
# Networks that have seen few chats can be very sure of themselves. That must not outweigh a request.
_LEAST_LEARNT = -15.0
_TINY = 1e-6


class Matched(NamedTuple):
    """`(batch, items)` scores for what each chat asks for, and for its taste together with the items' standing."""

    request: Tensor
    taste: Tensor
    has_likes: Tensor
    networks_share: Tensor


class Matcher(nn.Module):
    """Holds the catalogue's terms and sentence vectors. Nothing in it is learnt from chats or orders.

    Attributes:
        starts, columns, values: A sparse matrix of three blocks of rows. For each node and term, they list the items
            that match it, and then the items whose profiles have it. The last block has each item's profile.
        rarities: `(nodes + terms,)` how telling each is.
        vectors, centre: The items' sentence vectors, less their mean, and that mean.
        focus: As `_focus` gives it.
        standings: As `catalogue_index.standings` gives them.
    """

    starts: Tensor
    columns: Tensor
    values: Tensor
    rarities: Tensor
    vectors: Tensor
    centre: Tensor
    focus: Tensor
    standings: Tensor

    def __init__(self, width: int, items: int = 0, features: int = 0, entries: int = 0) -> None:
        super().__init__()
        self.weights = nn.ParameterDict({name: torch.tensor(values) for name, values in _WEIGHTS.items()})
        self.register_buffer("starts", torch.zeros(2 * features + items + 1, dtype=torch.int64))
        self.register_buffer("columns", torch.zeros(entries, dtype=torch.int32))
        sizes = {"values": [entries], "rarities": [features], "standings": [items, 3]}
        for name, size in (sizes | {"vectors": [items, width], "centre": [width], "focus": [width, width]}).items():
            self.register_buffer(name, torch.zeros(size))

    @classmethod
    def from_catalogue(cls, tokenizer: TSCRPlusTokenizer, vectors: Tensor) -> Self:
        """Index a catalogue, given the sentence vectors of its `passages`. This also gives `tokenizer` its terms."""
        matcher, terms = cls(vectors.shape[1]), tokenizer.item_terms(range(len(tokenizer.catalogue)))
        tokenizer.index_terms(terms.values())
        matcher.index(tokenizer, terms, Revision.whole(tokenizer.catalogue))
        matcher.rank(tokenizer.catalogue)
        dilution = min(_MOST_DILUTION, np.mean([*map(len, terms.values())]) / _USUAL_TERMS)
        matcher.weights["roles"].data[: Role.ENTITY] *= dilution if vectors.shape[1] else _WORDS_ALONE
        matcher.centre, matcher.focus = vectors.mean(dim=0), _focus(vectors)
        matcher.set_vectors(list(terms), vectors)
        return matcher

    @staticmethod
    def passages(tokenizer: TSCRPlusTokenizer, revision: Revision) -> dict[int, str]:
        """What the encoder reads of each item that is new, or of which it would read something else than before."""
        old = dict(zip(revision.replaced, passages(revision.old, revision.replaced), strict=True))
        new = zip(revision.reworded, passages(revision.new, revision.reworded), strict=True)
        return {node: tokenizer.prompts.get("document", "") + text for node, text in new if text != old.get(node)}

    def index(self, tokenizer: TSCRPlusTokenizer, terms: Mapping[int, dict[str, float]], revision: Revision) -> None:
        """Enter the `item_terms` and the facts of some items, in place of any that they had."""
        table = SparseRows.of(self.starts, self.columns, self.values)
        table = with_postings(table, len(self.rarities), revision, terms, tokenizer.term_index)
        self.starts, (self.columns, self.values) = torch.from_numpy(table.bounds).to(self.starts), table.parts
        rarities = np.ones(len(tokenizer) + len(tokenizer.term_index))
        rarities[len(tokenizer) :] = np.log1p(len(revision.new) / table.sizes[len(tokenizer) : len(rarities)].clip(1))
        self.rarities = torch.from_numpy(rarities).to(self.rarities)

    def rank(self, catalogue: Catalogue, earlier: Catalogue | None = None) -> None:
        """Set the standings, as far as they differ from those of an `earlier` catalogue."""
        if ranks := standings(catalogue, earlier):
            self.standings = self.standings.clone().resize_(len(catalogue), 3)
            for place, values in ranks.items():
                self.standings[:, place] = torch.from_numpy(values)

    def set_vectors(self, nodes: Sequence[int], vectors: Tensor) -> None:
        self.vectors = with_rows(self.vectors, nodes, vectors.to(self.centre) - self.centre)

    def popular_items(self) -> list[int]:
        """The upper half by the catalogue's own columns of popularity."""
        return where_true(self.standings[:, 1] > 0.5).tolist()

    def holders(self, term: int) -> np.ndarray:
        """The items that have a term, by its id."""
        cells = slice(*self.starts[term : term + 2].tolist())
        return self.columns[cells][self.values[cells] > 0].cpu().numpy()

    def scale_networks_share(self, factor: float) -> None:
        self.weights["networks"].data *= factor

    def sizes(self, vocab_size: int) -> dict[str, int]:
        """Its entries in the config."""
        return {"num_terms": len(self.rarities) - vocab_size, "num_postings": len(self.values)}

    def forward(self, ids: Tensor, roles: Tensor, leads: Tensor, meanings: Tensor | None) -> Matched:
        """Score the tokenizer's `request_ids`, `request_roles` and `request_leads`, with what `meanings_of` gave."""
        weights: Mapping[str, Tensor] = {name: weight.float() for name, weight in self.weights.items()}
        device, features, size = self.values.device, len(self.rarities), ids.shape[0]
        places = where_true(ids != ABSENT)
        rows, ids, roles = (
            moved(x, device) for x in (places // ids.shape[1], ids.flatten()[places], roles.flatten()[places])
        )
        groups, rarities = rows * Role.COUNT + roles, self.rarities[ids].float()
        shares = rarities / rarities.new_zeros(size * Role.COUNT).index_add_(0, groups, rarities)[groups]
        is_taste = roles >= Role.LIKED
        amounts = weights["roles"][roles] * torch.where((roles < Role.EXACT) | is_taste, shares, 1.0)

        asked, taste = where_true(~is_taste), where_true(is_taste)
        request = self._to_items(size, *self._follow(rows[asked], ids[asked], amounts[asked]))
        rows, items, amounts, is_liked = rows[taste], ids[taste], amounts[taste], roles[taste] == Role.LIKED
        owners, shared, strengths = self._follow(rows, 2 * features + items, amounts)
        likeness = self._to_items(size, *self._follow(owners, features + shared, strengths))
        standings = self.standings.float()
        distances = ((standings[items, None] - standings).abs() * weights["distance"]).sum(dim=2)
        likeness = (
            likeness.index_add_(0, rows, -(amounts * is_liked)[:, None] * distances) + standings @ weights["standing"]
        )
        if meanings is not None:
            vectors = self.vectors.float()
            liked = vectors.new_zeros(size, vectors.shape[1]).index_add_(0, rows, amounts[:, None] * vectors[items])
            queries = torch.cat([meanings @ self.focus.float(), liked[:, None]], dim=1)
            # For a few queries, a CPU is several times faster with the large matrix on the left.
            similarities = (vectors @ queries.flatten(0, 1).T).T.contiguous().unflatten(0, (size, -1))
            deviations = similarities / (similarities.square().mean(dim=2, keepdim=True) + _TINY**2).sqrt()
            request = request + weights["meanings"] @ deviations[:, :3]
            likeness = likeness + weights["likeness"] * deviations[:, 3]
        has_likes = rows.new_zeros(size).index_add_(0, rows, is_liked.long()).clamp(max=1)
        leads = moved(leads[:, -1:], device) > 0
        request = request * torch.where(leads, weights["request"][0], weights["request"][1])
        likeness = likeness * torch.where(leads, weights["beside_request"], 1.0)
        return Matched(request, likeness, has_likes[:, None], weights["networks"])

    def _follow(self, owners: Tensor, rows: Tensor, amounts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The cells of some rows of the sparse matrix: each one's owner, its column, and its value times the amount."""
        first = self.starts[rows]
        sources, cells = spans(first, self.starts[rows + 1] - first, first.device)
        return owners[sources], self.columns[cells].long(), amounts[sources] * self.values[cells].float()

    def _to_items(self, size: int, owners: Tensor, items: Tensor, amounts: Tensor) -> Tensor:
        count = len(self.standings)
        return amounts.new_zeros(size * count).index_add_(0, owners * count + items, amounts).view(size, count)


def _focus(vectors: Tensor) -> Tensor:
    """A matrix through which a request counts for most in the directions where the items differ most.

    That mutes what the encoder hears of mere wording. It is a power of the covariance, up to its root: the highest at
    which the scores still vary in `_LEAST_DIRECTIONS` directions. More would leave a shop only its big departments.
    """
    centred = vectors - vectors.mean(dim=0)
    variances, directions = torch.linalg.eigh(centred.T @ centred / len(vectors))
    variances, powers = variances.clamp(min=_TINY**2), torch.linspace(0, 0.5, 11)
    spread = variances.double() ** (1 + 2 * powers[:, None])
    power = (powers * (spread.sum(dim=1).square() >= _LEAST_DIRECTIONS * spread.square().sum(dim=1))).max()
    return directions * variances**power @ directions.T


@torch.no_grad()
def meanings_of(encoder: SentenceEncoder | None, pieces: Sequence[Any], rows: Any = slice(None)) -> Tensor | None:
    """`(rows, 3, width)` sentence vectors of the newest, the earlier and the refused words, if there is an encoder."""
    if encoder is None:
        return None
    lengths = torch.stack([(each[rows] != ABSENT).sum(dim=1) for each in pieces], dim=1)
    table = torch.cat(list(pieces), dim=1)[rows]
    return encoder.embed(table[table != ABSENT], lengths.flatten()).unflatten(0, (-1, len(pieces)))


def joined(learnt: Tensor, matched: Matched, share: Tensor, knows_histories: bool) -> Tensor:
    """Log-probabilities in which the matcher has its `(batch, 1)` share, in hundredths, beside the networks.

    Networks that have learnt from histories know what goes with a liked item, so they keep that part.
    """
    of_request = share / 100
    of_taste = of_request * (1 - matched.has_likes) if knows_histories else of_request
    kept = matched.networks_share * learnt.clamp(min=_LEAST_LEARNT)
    scores = (1 - of_taste) * learnt + of_taste * (kept + matched.taste) + of_request * matched.request
    return torch.where(share > 0, scores.log_softmax(dim=1).to(learnt.dtype), learnt)

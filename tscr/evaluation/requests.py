"""Scores a model on a user's own requests, each with the items that answer it, beside two plain search engines."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import bm25s
import numpy as np
import torch

from datasets_scripts.readers.files import DataError, Records
from datasets_scripts.readers.tables import Header, by_column, read_table
from modeling_tscr import Catalogue, RecommendationPipeline
from modeling_tscr.catalogue_cells import cell_values
from modeling_tscr.catalogue_rows import table_rows
from modeling_tscr.modeling_sentences import end_to_end
from modeling_tscr.parsing_messages import Chat, read_chat
from modeling_tscr.parsing_words import phrase_of

from .uncertainty import intervals, p_values

DEPTH = 10
METRICS = ("hit@1", f"hit@{DEPTH}", f"ndcg@{DEPTH}")
_TEXT_COLUMNS = ("messages", "request", "text")
_HEADER = Header(
    lambda names: "relevant" in names and bool({*names} & {*_TEXT_COLUMNS}), "the columns request and relevant"
)


class Case(NamedTuple):
    """A request, the items that answer it, and perhaps the only items to choose from."""

    chat: Chat
    relevant: list[int]
    candidates: list[int] | None


def read_requests(requests: Any, catalogue: Catalogue) -> list[Case]:
    """The cases of a file, or of a table in memory."""
    if isinstance(requests, str | Path):
        table = read_table(Path(requests).expanduser(), _HEADER)
    else:
        table = Records("`requests`", enumerate(table_rows(requests) or (), start=1))

    def nodes(cell: Any) -> list[int]:
        ids = [cell] if isinstance(cell, str) and cell in catalogue.node_of else cell_values(cell)
        return catalogue.nodes_of(dict.fromkeys(ids))

    cases = []
    for line, row in by_column(table, ("messages", "relevant")):
        try:
            chat = read_chat(next((row[name] for name in _TEXT_COLUMNS if name in row), []))
            catalogue.nodes_of(id_ for message in chat for id_ in message.items or ())
            cases.append(Case(chat, nodes(row.get("relevant")), nodes(row.get("candidates")) or None))
        except ValueError as error:
            raise DataError(table.source, line, str(error)) from None
        if not cases[-1].relevant:
            raise DataError(table.source, line, "the request has no `relevant` ids. List the items that answer it.")
    if not cases:
        raise DataError(table.source, None, "there are no requests. Give each its `messages` and its `relevant` ids.")
    return cases


def evaluate_requests(
    recommend: RecommendationPipeline, cases: Sequence[Case], other: RecommendationPipeline | None = None
) -> dict[str, Any]:
    """The means of `METRICS` with their `intervals`, and the same for each of `baselines` with its `p`."""
    catalogue, rows = recommend.tokenizer.catalogue, np.arange(len(cases))
    lists = {name: _best(recommend, cases, scorer) for name, scorer in _baselines(recommend).items()}
    lists |= {"other": _answers(other, cases, catalogue)} if other else {}

    def measured(rankings: Iterator[list[int]]) -> np.ndarray:
        return np.array(
            [request_metrics(ranking, case.relevant) for ranking, case in zip(rankings, cases, strict=True)]
        ).T

    def described(values: np.ndarray) -> dict[str, Any]:
        means = dict(zip(METRICS, values.mean(axis=1).tolist(), strict=True))
        return means | {"intervals": dict(zip(METRICS, intervals(values, rows), strict=True))}

    ours, theirs = measured(_answers(recommend, cases, catalogue)), {name: measured(x) for name, x in lists.items()}
    baselines = {
        name: described(values) | {"p": dict(zip(METRICS, p_values(ours - values, rows), strict=True))}
        for name, values in theirs.items()
    }
    return {"cases": len(cases), **described(ours), "baselines": baselines}


def request_metrics(ranking: Sequence[int], relevant: Sequence[int]) -> tuple[float, float, float]:
    """Whether the first item is relevant, whether any is, and the discounted gain as a share of the best possible.

    >>> request_metrics([7, 8, 9], relevant=[9])
    (0.0, 1.0, 0.5)
    """
    hits, gains = np.isin(ranking[:DEPTH], relevant), 1 / np.log2(np.arange(DEPTH) + 2)
    return float(hits[:1].any()), float(hits.any()), float(gains[: len(hits)] @ hits / gains[: len(relevant)].sum())


def _answers(recommend: RecommendationPipeline, cases: Sequence[Case], catalogue: Catalogue) -> Iterator[list[int]]:
    """By the public call, with its default options."""
    for chat, _, candidates in cases:
        ids = [catalogue[node].id for node in candidates] if candidates else None
        found = recommend(chat, top_k=DEPTH, explain=False, candidates=ids)
        yield [catalogue.node_of.get(item["id"], -1) for item in found]


def _best(
    recommend: RecommendationPipeline, cases: Sequence[Case], scorer: Callable[[str], np.ndarray]
) -> Iterator[list[int]]:
    """A baseline searches for all that the user says or lists, among the items on offer. It knows no limits."""
    catalogue = recommend.tokenizer.catalogue
    for chat, _, candidates in cases:
        own = [message for message in chat if message.role == "user"]
        listed = (catalogue[node].title for message in own for node in catalogue.nodes_of(message.items or ()))
        allowed = np.setdiff1d(candidates or np.arange(len(catalogue)), recommend.tokenizer.state(chat).excluded)
        allowed = allowed[catalogue.in_stock[allowed]]
        scores = scorer(" ".join([*(message.content for message in own), *listed]))[allowed]
        yield allowed[np.argsort(-scores, kind="stable")[:DEPTH]].tolist()


def _baselines(recommend: RecommendationPipeline) -> dict[str, Callable[[str], np.ndarray]]:
    """BM25 over each item's title, facts and description, and the cosine of the model's own encoder if it has one."""
    model, tokenizer = recommend.model, recommend.tokenizer
    catalogue, index = tokenizer.catalogue, bm25s.BM25()
    texts = [[item.title, item.description] for item in catalogue]
    for item, _, other in catalogue.facts[catalogue.is_item(catalogue.facts[:, 0])].tolist():
        texts[item].append(catalogue.names[other])
    index.index([phrase_of(" ".join(parts)).split() for parts in texts], show_progress=False)

    @torch.no_grad()
    def cosines(text: str) -> np.ndarray:
        (vector,) = model.sentences.embed(*end_to_end(tokenizer.spell([tokenizer.prompts.get("query", "") + text])))
        return (model.matcher.vectors.float() @ vector).cpu().numpy()

    found: dict[str, Callable[[str], np.ndarray]] = {
        "bm25": lambda text: index.get_scores(phrase_of(text).split() or [""])
    }
    return found | ({"encoder": cosines} if getattr(model, "matcher", None) and model.sentences else {})

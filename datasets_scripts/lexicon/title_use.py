"""Learns when a phrase is used as a title, by logistic regression on messages whose items are known."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, special

from datasets_scripts.privacy import LEAST_FOR_WORDS
from modeling_tscr.catalogue_names import Name, Rarity
from modeling_tscr.catalogue_spellings import Form
from modeling_tscr.parsing_linker import Linker, is_quoted, item_end
from modeling_tscr.parsing_scanner import Occurrence
from modeling_tscr.parsing_title_odds import SURE, Case, case_of, describe, shape_odds
from modeling_tscr.parsing_words import Passage

# A marker does not show how its title would have been typed, so each mention teaches every way, in these shares.
_CASE_SHARES = {Case.CAPITALS: 0.5, Case.PLAIN: 0.45, Case.UPPER: 0.05}
_FORM_SHARES = {Form.WHOLE: 1.0, Form.RESPELT: 0.05, Form.SHORTENED: 0.25, Form.SUBTITLE: 0.1}
# Most unlabelled phrases with capitals are titles that nobody marked, so they count for little.
_CAPITALS_UNLABELLED = 0.1
# People who mark some titles still type others, which the labels cannot show.
_MOST_LABELLED = 0.9
_PULL_TO_START = 1.0
# What is learned of a phrase itself holds in sentences that the corpus lacks, so that weight moves most freely.
# An everyday phrase is the exception: it starts so low that, any lower, no context could link it.
_PULL_ON_PHRASE = 0.2
_STEPS = 60
_LEAST_WEIGHT = 0.05


class LabelledText(NamedTuple):
    dialogue: int
    text: str
    items: set[int]


class _Example(NamedTuple):
    odds: float
    features: list[str]
    is_title: bool
    weight: float


def learn_odds(texts: Sequence[LabelledText], linker: Linker) -> dict[str, float]:
    """The linker's odds, moved towards the evidence. A feature that few dialogues have keeps its weight."""
    names_of: dict[int, list[Name]] = defaultdict(list)
    for name in linker.names.values():
        for node in name.items[: name.equals] if shape_odds(name) < SURE else ():
            names_of[node].append(name)
    examples: list[_Example] = []
    seen: dict[int, set[str]] = defaultdict(set)
    sure: Counter[bool] = Counter()
    for text in texts:
        for example in _examples(text, linker, names_of, sure):
            examples.append(example)
            seen[text.dialogue].update(example.features)
    spread = Counter(feature for features in seen.values() for feature in features)
    kept = sorted(feature for feature, count in spread.items() if count >= LEAST_FOR_WORDS)
    if not kept:
        return dict(linker.odds)

    changes = _fit(examples, kept, linker, labelled_share=min(_MOST_LABELLED, (sure[True] + 10) / (sure.total() + 10)))
    odds = Counter(linker.odds)
    odds.update(
        {feature: change for feature, change in zip(kept, changes, strict=True) if abs(change) >= _LEAST_WEIGHT}
    )
    return {feature: round(weight, 2) for feature, weight in odds.items()}


def _examples(
    labelled: LabelledText, linker: Linker, names_of: dict[int, list[Name]], sure: Counter[bool]
) -> Iterator[_Example]:
    """A message's doubtful phrases. `sure` counts its undoubted titles, by whether they are labelled."""
    passage = Passage(labelled.text)
    mentions = [
        (passage.token_after(start), passage.token_after(end), names_of[node])
        for node, start, end in linker.markers(labelled.text)
    ]
    sure[True] += len(mentions)
    unfound = labelled.items - {node for node, _, _ in linker.markers(labelled.text)}
    covered = {token for first, stop, _ in mentions for token in range(first, stop)}
    occurrences = [each for each in linker.scanner.scan(passage) if not each.slip]
    occurrences.sort(key=lambda each: (each.first - each.stop, case_of(passage, each.first, each.stop) == Case.PLAIN))
    plain = []
    for occurrence in occurrences:
        name, first, stop, _ = occurrence
        if not covered.isdisjoint(range(first, stop)):
            continue
        certain = bool(name.items) and shape_odds(name) >= SURE
        if certain:
            sure[not labelled.items.isdisjoint(name.items)] += 1
        if not unfound.isdisjoint(name.items):
            unfound = unfound.difference(name.items)
            mentions.append((first, stop, [] if certain else [name]))
        elif name.items and not certain and not is_quoted(passage.text, passage.start(first), passage.end(stop - 1)):
            plain += [occurrence] if labelled.items.isdisjoint(name.items) else []
            continue
        elif stop == first + 1:
            continue
        covered.update(range(first, stop))

    ends = {stop for _, stop, _ in mentions}
    for each in plain:
        if covered.isdisjoint(range(each.first, each.stop)):
            case = case_of(passage, each.first, each.stop)
            weight = 1.0 if case == Case.PLAIN else _CAPITALS_UNLABELLED
            yield _Example(*describe(passage, each, case, item_end(each.first, ends)), False, weight)
    for first, stop, names in mentions:
        for name in names:
            for case, share in _CASE_SHARES.items():
                if case == Case.CAPITALS and name.length == 1 and passage.opens_sentence(first):
                    case = Case.PLAIN
                odds, features = describe(passage, Occurrence(name, first, stop, 0), case, item_end(first, ends))
                yield _Example(odds, features, True, share * _FORM_SHARES[name.form])


def _fit(examples: list[_Example], features: list[str], linker: Linker, labelled_share: float) -> list[float]:
    """The change in each feature's weight. Only `labelled_share` of real titles are taken to have a label."""
    columns = {feature: column for column, feature in enumerate(features)}
    rows = [[columns[feature] for feature in example.features if feature in columns] for example in examples]
    indices = np.fromiter((column for row in rows for column in row), np.int32)
    matrix = sparse.csr_array(
        (np.ones(len(indices)), indices, np.cumsum([0, *map(len, rows)])), shape=(len(rows), len(features))
    )
    start = np.array([x.odds + sum(filter(None, map(linker.odds.get, x.features))) for x in examples])
    titles, weights = np.array([x.is_title for x in examples]), np.array([x.weight for x in examples])
    free = {f"= {phrase}" for phrase, name in linker.names.items() if name.rarity > Rarity.EVERYDAY}
    pulls = np.array([_PULL_ON_PHRASE if feature in free else _PULL_TO_START for feature in features])
    # Common and rare features need very different steps, which L-BFGS would take long to find out.
    scale = (pulls + 0.05 * (weights @ matrix)) ** -0.5

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        changes = scaled * scale
        chance = special.expit(start + matrix @ changes)
        unlabelled = 1 - labelled_share * chance
        total = -weights @ np.log(np.where(titles, chance + 1e-12, unlabelled))
        slopes = weights * (1 - chance) * np.where(titles, -1, labelled_share * chance / unlabelled)
        return total + pulls * changes @ changes / 2, scale * (slopes @ matrix + pulls * changes)

    found = optimize.minimize(loss, np.zeros(len(features)), jac=True, method="L-BFGS-B", options={"maxiter": _STEPS})
    return (found.x * scale).tolist()

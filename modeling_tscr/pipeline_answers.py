"""Answers a question about some items, from the catalogue's own values and nothing else."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from .catalogue_roles import FORMER_PRICE, STOCK
from .parsing_patterns_references import ORDINALS
from .parsing_state import ChatState
from .parsing_talk import Comparative, Question, Topic
from .pipeline_edition import Edition
from .pipeline_facts import LONGEST_TEXT, WORDING, listed, shortened
from .pipeline_limits import Test
from .pipeline_overview import overview
from .pipeline_understanding import description

_MOST_FACTS, _FIRST_VALUES = 10, 4
_SENTENCE_END = re.compile(r"(?<=[.!?。]) ")


class Answerer:
    """Answers the last question of one chat."""

    def __init__(self, edition: Edition, state: ChatState) -> None:
        self._edition, self._state, self._facts = edition, state, edition.explainer.facts
        self._catalogue, self._facets = edition.tokenizer.catalogue, edition.tokenizer.reader.facets

    def answer(self, question: Question) -> tuple[str, Sequence[int]]:
        """The text, and the items that it is about."""
        nodes, topics, name, shown = question.nodes, question.topics, self._facts.name, self._state.view.shown
        if question.pick:
            return self._pick(nodes, question.pick)
        if Topic.BEST in topics:
            rating = next((x for x in self._facets.with_role("rating") if x in self._facets.measures), None)
            if rating and nodes != shown and all(self._facts.value(node, rating) for node in nodes):
                return self._pick(nodes, Comparative((0, 0), rating, is_higher=True))
            first = next((node for node in shown if node in nodes), nodes[0])
            return f"I would start with {name(first)}: {self._say(first, Topic.REASON)}.", [first]
        if not topics:
            return self._unknown(question)
        lines = [_ended(f"{name(node)}: {'; '.join(self._say(node, topic) for topic in topics)}") for node in nodes]
        lines += [f"The catalogue does not say that of the {listed([*question.parts])}."] * bool(question.parts)
        verdict, fitting = self._verdict(question)
        if verdict and len(lines) == len(topics) == 1 and topics[0] in self._facets.flags:
            value = self._facts.value(nodes[0], topics[0])
            lines = [f'{name(nodes[0])} is {"not " * (value == "no")}marked "{self._facts.label(topics[0])}".']
        return ("\n" if nodes[1:] else " ").join([*verdict, *lines]), fitting or nodes

    def choice(self, nodes: Sequence[int]) -> str:
        """What is said when the user settles on some items."""
        facts, link, lines = self._facts, overview(self._edition)["display"]["link"], []
        for node in nodes:
            price, address = (column and facts.value(node, column) for column in (self._facets.price, link))
            lines.append(f"Good choice: {facts.name(node)}{f', at {price}' if price else ''}. {address or ''}".strip())
        return "\n".join(lines) + "\nI only recommend, so I cannot order or book it for you." * self._catalogue.is_shop

    def _pick(self, nodes: Sequence[int], by: Comparative) -> tuple[str, Sequence[int]]:
        facts, column, (winners, _) = self._facts, by.column, by.furthest(nodes, self._facets)
        label, ends = (
            facts.label(column),
            ("earliest", "latest") if self._facets.measures[column].is_year else ("lowest", "highest"),
        )
        if not winners:
            return f"The catalogue lists a {label} for {'too few' if by.ranks.start else 'none'} of these.", ()
        if by.ranks[1:]:
            values = "; ".join(f"{facts.name(node)}, {facts.value(node, column)}" for node in winners)
            said = f"Of these, from the {ends[by.is_higher]} {label}: {values}."
        else:
            who = f"{listed([*map(facts.name, winners)])} {'share' if winners[1:] else 'has'}"
            rank = f"{list(ORDINALS)[by.ranks.start]} " * bool(by.ranks.start)
            said = f"Of these, {who} the {rank}{ends[by.is_higher]} {label}: {facts.value(winners[0], column)}."
        others = [node for node in nodes if node not in winners]
        if unknown := [facts.name(node) for node in others if facts.value(node, column) is None]:
            said += f" No {label} is listed for {listed(unknown)}."
        elif len(nodes) == 2 and others:
            said += f" {facts.name(others[0])} has {facts.value(others[0], column)}."
        return said, winners

    def _verdict(self, question: Question) -> tuple[list[str], list[int]]:
        """A yes or no, where the catalogue can tell, and the items for which it is yes."""
        tests = [self._edition.chooser.test(limit, self._state) for limit in question.limits]
        fitting = [node for node in question.nodes if tests and all(test.passes[node] for test in tests)]
        is_no = bool(tests) and all(any(test.fails[node] for test in tests) for node in question.nodes)
        if question.is_closed and not question.nodes[1:] and (unlisted := self._unlisted(tests, question.nodes[0])):
            return [f"The catalogue does not list {listed(unlisted, 'or')} for it."], fitting
        if len(question.nodes) == 1 or not (fitting or is_no):
            return ["Yes."] * bool(fitting) + ["No."] * is_no if question.is_closed else [], fitting
        asked = "; ".join(description(limit, self._edition) for limit in question.limits)
        who = "all of them" if len(fitting) == len(question.nodes) else listed([*map(self._facts.name, fitting)])
        return [f"That is true of {who or 'none of them'} ({asked})."], fitting

    def _unlisted(self, tests: Sequence[Test], node: int) -> list[str]:
        """Where items have several values, as of allergens, a value that is not listed may yet be true of one."""
        values = []
        for (column, operator, value, *_), passes, fails in tests:
            is_absent = {"has": fails[node], "lacks": passes[node]}.get(operator)
            if is_absent and not self._facets.is_single(column):
                values += sorted(value[0] if operator == "has" else value)
        return [*dict.fromkeys(map(self._facts.name, values))]

    def _unknown(self, question: Question) -> tuple[str, Sequence[int]]:
        """For a question that names no column, the sentences of the items' own text that have its words."""
        indexes, facts, nodes, lines = self._edition.tokenizer.reader.indexes, self._facts, question.nodes, {}
        wanted = indexes.terms.of(" ".join(question.words)).keys() if indexes.lexicon.requests else set()
        for node in nodes if wanted else ():
            sentences = _SENTENCE_END.split(self._catalogue[node].description)
            if quote := next((x for x in sentences if indexes.terms.of(x).keys() & wanted), None):
                lines[node] = f'The description of {facts.name(node)} says: "{shortened(quote, LONGEST_TEXT)}"'
        if lines:
            return "\n".join(lines.values()), list(lines)
        if not nodes[1:]:
            known = self._say(nodes[0], Topic.OVERVIEW)
            return f"The catalogue does not say. This is what it has on {facts.name(nodes[0])}: {known}", nodes
        labels = listed([*map(facts.label, self._facets.measures)][:_MOST_FACTS], "or")
        return "The catalogue does not say that of them." + f" I can compare them by {labels}." * bool(labels), []

    def _say(self, node: int, topic: str) -> str:
        facts, item = self._facts, self._catalogue[node]
        text = "" if item.description in item.title else shortened(item.description, LONGEST_TEXT)
        match topic:
            case Topic.OVERVIEW:
                known = "; ".join(islice(self._all_facts(node), _MOST_FACTS))
                return " ".join(filter(None, [known and f"{known}.", text])) or "the catalogue has only its title."
            case Topic.TEXT:
                return text or self._say(node, Topic.OVERVIEW)
            case Topic.STOCK:
                columns = [*filter(STOCK.fullmatch, item.fields)]
                counts = [f" ({facts.phrase(node, x)})" for x in columns if type(item.fields[x]) in (int, float)]
                untold = "in the catalogue" + ", but no stock is listed" * self._catalogue.is_shop
                return "".join(["in stock", *counts[:1]]) if columns else untold
            case Topic.LINK | Topic.PICTURE:
                role, name = ("link", "link") if topic == Topic.LINK else ("image", "picture")
                column = overview(self._edition)["display"][role]
                return (column and facts.value(node, column)) or f"no {name} is listed"
            case Topic.REASON | Topic.BEST:
                (reason,) = self._edition.explainer.explain([node], self._state)
                return reason["because"]
        return facts.phrase(node, topic) or f"no {facts.label(topic)} is listed"

    def _all_facts(self, node: int) -> Iterator[str]:
        """The price, the best-known values, the other numbers, and the features that the item has."""
        facets, facts, catalogue = self._facets, self._facts, self._catalogue
        own = (catalogue.graph.relations[relation] for head, relation, _ in facts.edges(node).values() if head == node)
        known = [x for x in dict.fromkeys(own) if x in catalogue.columns or facts.label(x) in WORDING]
        known = [x for x in known if x != "decade" or not catalogue.years[node]]
        values = [x for x in known if x in facets.relations and str(facts.value(node, x)) not in catalogue[node].title]
        numbers = [column for column in facets.measures if not FORMER_PRICE.fullmatch(column)]
        flags = [column for column in facets.flags if facts.value(node, column) == "yes"]
        columns = [facets.price, *values[:_FIRST_VALUES], *numbers, *values[_FIRST_VALUES:], *flags]
        return filter(None, (facts.phrase(node, column) for column in dict.fromkeys(columns) if column))


def _ended(line: str) -> str:
    """With a full stop, unless that would spoil a link."""
    return line if line.endswith((".", "!", "?", "。", "…")) or "://" in line.rpartition(" ")[2] else f"{line}."

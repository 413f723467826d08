"""Answers a question about some items, from the catalogue's own values and nothing else."""

import re
from collections.abc import Iterator, Sequence

from .catalogue_columns import ColumnType
from .catalogue_roles import FORMER_PRICE, PARENT, STOCK
from .parsing_state import ChatState
from .parsing_talk import Question, Topic
from .pipeline_edition import Edition
from .pipeline_facts import WORDING, listed, shortened
from .pipeline_limits import Choice
from .pipeline_overview import overview
from .pipeline_understanding import description

_MOST_CHARACTERS = 300
_MOST_FACTS = 10
_SENTENCE_END = re.compile(r"(?<=[.!?。]) ")


class Answerer:
    """Answers the last question of one chat."""

    def __init__(self, edition: Edition, state: ChatState) -> None:
        self._edition, self._state, self._facts = edition, state, edition.explainer.facts
        self._catalogue, self._facets = edition.tokenizer.catalogue, edition.tokenizer.reader.facets

    def answer(self, question: Question) -> tuple[str, Sequence[int]]:
        """The text, and the items that it is about."""
        nodes, topics, name = question.nodes, question.topics, self._facts.name
        if question.pick:
            return self._pick(question), question.winners
        if Topic.BEST in topics:
            first = min(
                nodes, key=lambda node: node not in self._state.view.shown or self._state.view.shown.index(node)
            )
            return f"I would start with {name(first)}: {self._say(first, Topic.REASON)}.", [first]
        if not topics:
            return self._unknown(question)
        lines = [f"{name(node)}: {'; '.join(self._say(node, topic) for topic in topics)}" for node in nodes]
        lines = [
            line if line.endswith((".", "!", "?", "。")) or "://" in line.rpartition(" ")[2] else f"{line}."
            for line in lines
        ]
        verdict, fitting = self._verdict(question)
        lines += [f"The catalogue does not say that of the {listed([*question.parts])}."] * bool(question.parts)
        return (" " if len(nodes) == 1 else "\n").join([*verdict, *lines]), fitting or nodes

    def choice(self, nodes: Sequence[int]) -> str:
        """What is said when the user settles on some items."""
        facts, column, link = self._facts, self._facets.price, overview(self._edition)["display"]["link"]
        lines = []
        for node in nodes:
            price, address = (x and facts.value(node, x) for x in (column, link))
            said = f"Good choice: {facts.name(node)}{f', at {price}' if price else ''}."
            lines.append(
                f"{said} {address or ''}".strip()
                if self._catalogue.in_stock[node]
                else f"{facts.name(node)} is no longer available."
            )
        return "\n".join(lines) + "\nI only recommend, so I cannot order or book it for you." * self._catalogue.is_shop

    def _pick(self, question: Question) -> str:
        assert question.pick
        facts, (_, column, is_higher, _) = self._facts, question.pick
        label, winners = facts.label(column), list(map(facts.name, question.winners))
        if not winners:
            return f"The catalogue lists no {label} for any of these."
        value, end = facts.value(question.winners[0], column), "highest" if is_higher else "lowest"
        if self._facets.measures[column].is_year:
            end = "latest" if is_higher else "earliest"
        said = f"Of these, {listed(winners)} {'share' if winners[1:] else 'has'} the {end} {label}: {value}."
        others = [node for node in question.nodes if node not in question.winners]
        if unknown := [facts.name(node) for node in others if facts.value(node, column) is None]:
            return f"{said} No {label} is listed for {listed(unknown)}."
        return (
            f"{said} {facts.name(others[0])} has {facts.value(others[0], column)}."
            if len(question.nodes) == 2 and others
            else said
        )

    def _verdict(self, question: Question) -> tuple[list[str], list[int]]:
        """A yes or no, where the catalogue can tell, and the items for which it is yes."""
        tests = [self._edition.chooser.test(limit, self._state) for limit in question.limits]
        fitting = [node for node in question.nodes if tests and all(test.passes[node] for test in tests)]
        is_no = bool(tests) and all(any(test.fails[node] for test in tests) for node in question.nodes)
        if len(question.nodes) == 1 or not (fitting or is_no):
            return ["Yes."] * bool(fitting) + ["No."] * is_no if question.is_closed else [], fitting
        asked = "; ".join(description(limit, self._edition) for limit in question.limits)
        who = (
            "None of them"
            if is_no
            else "All of them"
            if len(fitting) == len(question.nodes)
            else listed([*map(self._facts.name, fitting)])
        )
        return [f"{who} {'fits' if len(fitting) < 2 else 'fit'} ({asked})."], fitting

    def _unknown(self, question: Question) -> tuple[str, Sequence[int]]:
        """For a question that names no column, the sentences of the items' own text that have its words."""
        indexes, facts, nodes, lines = self._edition.tokenizer.reader.indexes, self._facts, question.nodes, {}
        wanted = indexes.terms.of(" ".join(question.words)).keys() if indexes.lexicon.requests else set()
        for node in nodes if wanted else ():
            sentences = _SENTENCE_END.split(self._catalogue[node].description)
            if quote := next((x for x in sentences if indexes.terms.of(x).keys() & wanted), None):
                lines[node] = f'The description of {facts.name(node)} says: "{shortened(quote, _MOST_CHARACTERS)}"'
        if lines:
            return "\n".join(lines.values()), list(lines)
        if not nodes[1:]:
            known = self._say(nodes[0], Topic.OVERVIEW)
            return f"The catalogue does not say. This is what it has on {facts.name(nodes[0])}: {known}", nodes
        labels = listed([*map(facts.label, self._facets.measures)][:_MOST_FACTS], "or")
        return "The catalogue does not say that of them." + f" I can compare them by {labels}." * bool(labels), []

    def _say(self, node: int, topic: str | Topic) -> str:
        facts, item = self._facts, self._catalogue[node]
        match topic:
            case Topic.OVERVIEW:
                known = "; ".join(list(self._all_facts(node))[:_MOST_FACTS])
                text = "" if item.description in item.title else shortened(item.description, _MOST_CHARACTERS)
                stock = "It is no longer available." * (not self._catalogue.in_stock[node])
                return (
                    " ".join(filter(None, [known and f"{known}.", text, stock])) or "the catalogue has only its title."
                )
            case Topic.TEXT:
                return (
                    shortened(item.description, _MOST_CHARACTERS)
                    or f"no description is listed; {self._say(node, Topic.OVERVIEW)}"
                )
            case Topic.STOCK:
                is_tracked = any(map(STOCK.fullmatch, item.fields))
                return (
                    "not available"
                    if not self._catalogue.in_stock[node]
                    else "in stock"
                    if is_tracked
                    else "it is on offer, and the catalogue lists no stock"
                )
            case Topic.LINK | Topic.PICTURE:
                column = overview(self._edition)["display"]["link" if topic == Topic.LINK else "image"]
                return (column and facts.value(node, column)) or f"no {topic.value} is listed"
            case Topic():
                return self._edition.explainer.explain([node], self._state, Choice(self._catalogue.in_stock))[0][
                    "because"
                ]
        if (value := facts.value(node, topic)) is None:
            return f"no {facts.label(topic)} is listed"
        wording = WORDING.get(facts.label(topic)) if topic in self._facets.relations and "genre" not in topic else None
        return (
            wording.format(value)
            if wording
            else f"{facts.label(topic)}{':' * (topic not in self._facets.measures)} {value}"
        )

    def _all_facts(self, node: int) -> Iterator[str]:
        """The price, the best-known values, the other numbers, and the features that the item has."""
        facets, facts, relations = self._facets, self._facts, self._catalogue.graph.relations
        own = dict.fromkeys(relations[relation] for head, relation, _ in facts.edges(node).values() if head == node)
        values = [
            x for x in own if x in facets.relations and (facts.label(x) in WORDING or x in self._catalogue.columns)
        ]
        numbers = [x for x in facets.measures if not FORMER_PRICE.fullmatch(x)]
        others = [x for x in self._catalogue.columns_of(ColumnType.DATE) if not PARENT.fullmatch(x)]
        for column in dict.fromkeys([*filter(None, [facets.price]), *values[:4], *numbers, *values[4:], *others]):
            if (value := facts.value(node, column)) and (column in numbers or value not in self._catalogue[node].title):
                yield self._say(node, column)
        yield from (self._say(node, flag) for flag in facets.flags if facts.value(node, flag) == "yes")

"""TSCRKG+, the default model."""

from dataclasses import dataclass
from typing import Any

from tscr.models.recipe import Recipe, setting

AUTO, OWN_DATA = "auto", "own-data"


@dataclass(frozen=True)
class PlusRecipe(Recipe):
    """Settings of TSCRKG+, `model = "tscr-plus"`."""

    network: bool = setting("use the network; without it, only the weights of the evidence are fitted", default=True)
    networks: int = setting("how many networks are trained side by side and averaged", 1)
    words: bool = setting("let the network read the words of the messages")
    dislikes: bool = setting("tell dislikes from other mentions")
    item_features: bool = setting("build item vectors from graph neighbours and text as well as ids")
    id_dropout: float = setting("chance that an item's vector does without its id in a step", 0, 1)
    word_dropout: float = setting("chance that a word is left out in a step", 0, 0.99)
    calibrate: bool = setting("fit the weights of the evidence first, and alone")
    blend: bool = setting("reorder the best items with a small network that is fitted on validation")
    repeat_gate: bool = setting("decide apart whether to return to a mentioned item")
    co_mention: bool = setting("use co-mention as evidence")
    graph_links: bool = setting("use graph links and shared title words as evidence")
    word_match: bool = setting("use the chat's words in titles and descriptions as evidence")
    matcher: bool = setting("match requests that the networks have not learnt with the catalogue's text", default=True)
    recent_popularity: bool = setting("use recent as well as overall popularity")
    user_targets: float = setting("weight of the items that users name, beside the assistants'")
    later_targets: float = setting("weight of a dialogue's later items as extra targets")
    sentence_encoder: str = setting(
        "a sentence encoder's Hub name or folder; auto to go by the language; own-data for the same, but only to match "
        "requests and only on your own data; empty for none"
    )
    most_interactions: int = setting("stop once the epochs have gone over this many interactions", 1, default=1_000_000)

    @property
    def reads_sentences(self) -> bool:
        """Whether the networks get the sentence encoder's vectors, and not only the matcher."""
        return self.sentence_encoder not in ("", OWN_DATA)

    def task(self, context: Any) -> Any:
        from .task import PlusTask

        return PlusTask(context, self)

    def of_catalogue(self, context: Any) -> Any:
        from .task import catalogue_model

        return catalogue_model(context, self)

    @classmethod
    def continuing(cls, config: Any) -> tuple[str, dict[str, Any]]:
        if not config.num_networks:
            raise ValueError("--init_from is a model of a catalogue alone, which has learnt nothing. Leave it out.")
        return "tscrkg-plus-text" if config.text_size else "tscrkg-plus", {"networks": config.num_networks}

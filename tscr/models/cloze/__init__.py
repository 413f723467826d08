"""The paper's models, TSCR and TSCRKG, which are trained on the Cloze task."""

from dataclasses import dataclass
from typing import Any

from tscr.models.recipe import Recipe, setting

from .rgcn_support import check_rgcn


@dataclass(frozen=True)
class ClozeRecipe(Recipe):
    """Settings of the paper's model, `model = "tscr"`."""

    popularity_prior: bool = setting("start each item's output bias at the log of its mention count")
    mask_proportion: float = setting("chance that an item is masked", 0, 1)
    crop_proportion: float = setting("chance that a sample stops at a random item, like a chat in progress", 0, 1)
    own_message: bool = setting("let a last-item sample see what precedes the item in its own message")
    read_items: bool = setting("let the model see the items that a chat mentions", default=True)
    read_entities: bool = setting("let the model see the people, genres and other entities", default=True)

    graph_seeding: bool = setting("seed the entity embeddings with R-GCN vectors")
    seed_norm: float = setting("length of each seed vector")
    rgcn_steps: int = setting("steps of link prediction", 1)
    rgcn_learning_rate: float = setting("Adam's learning rate for the R-GCN")

    graph_paths: bool = setting("also train on sequences filled in with A* paths")
    max_hops: int = setting("the longest path, in edges; 0 for no limit")
    max_degree: int = setting("paths avoid entities with more neighbours than this; 0 for no limit")
    paths_beside_masks: bool = setting("keep the paths next to a masked item, as the paper does")

    def task(self, context: Any) -> Any:
        from .task import ClozeTask

        return ClozeTask(context, self)

    def check(self) -> None:
        if self.graph_seeding:
            check_rgcn()

    @classmethod
    def continuing(cls, config: Any) -> tuple[str, dict[str, Any]]:
        return "tscrkg", {"max_length": config.max_position_embeddings}

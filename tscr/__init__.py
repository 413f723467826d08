"""What you do with a model: train it, evaluate it, and ask it for recommendations."""

from .api import evaluate, train

__all__ = ["evaluate", "train"]

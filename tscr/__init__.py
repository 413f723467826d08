"""What you do with a model: train it, evaluate it, and ask it for recommendations."""

from .api import train

__all__ = ["train"]

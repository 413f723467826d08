"""Measures a ranking: protocols choose the targets, and metrics, baselines and tests judge their ranks."""

PROTOCOLS = ("standard", "new", "paper", "both-speakers")

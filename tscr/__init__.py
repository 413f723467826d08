"""What you do with a model: train it, evaluate it, and ask it for recommendations."""

PROTOCOLS = ("standard", "new", "paper", "both-speakers")

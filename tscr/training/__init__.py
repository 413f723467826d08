"""The training run, which is the same for every model. `run.py` is the place to start reading."""

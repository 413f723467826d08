"""What is particular to training each kind of model."""

"""Readers for each kind of dataset. Every one gives a `Corpus`, and `loading.py` chooses among them."""

"""Builds the `Lexicon` of a tokenizer from the word lists in this folder and from a corpus."""

"""Turns the dialogues of a corpus into training samples."""

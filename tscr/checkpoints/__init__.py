"""Writes, opens and publishes checkpoint folders."""

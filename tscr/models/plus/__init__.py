"""TSCRKG+."""

"""The gather strategies."""

"""From arrays to launches: the public functions."""

"""The gather and scatter families, which follow index tuples."""

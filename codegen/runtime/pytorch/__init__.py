"""Only the name by which programs register the operators."""

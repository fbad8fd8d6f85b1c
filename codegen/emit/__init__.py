"""From specs to source files."""

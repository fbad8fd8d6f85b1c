"""Pure functions from layouts to launch parameters."""

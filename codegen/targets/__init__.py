"""Each target implements the primitives with strategies of its own."""

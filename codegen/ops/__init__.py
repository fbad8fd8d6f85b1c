"""A file for each op, which names its instance OP."""

"""Reductions of segments of rows."""

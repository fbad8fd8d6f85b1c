"""Prints rules, which are Python in a small subset, as C++ with the same names.

docs/architecture.md describes the subset. Anything else is refused with its line.
"""

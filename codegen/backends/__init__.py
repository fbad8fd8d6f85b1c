"""Compilers and the machines that run their output."""

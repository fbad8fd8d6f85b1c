"""Benchmarks and checks that are run by hand. The package imports none of them."""

"""Measures the verifier: how many faults put into the kernels' text does it catch?"""

"""Measures the verifier: how many faults put into the CUDA text does it catch?"""

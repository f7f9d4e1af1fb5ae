"""Tenfold beside PyTensor's other back ends. `python -m benchmarks --help` lists the suites."""

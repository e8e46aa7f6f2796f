"""Benchmarks, as ratios to plain baselines. They never run in the test suite."""

"""Scores, paired statistics and the verdict rule, on plain arrays and tables."""

"""Scores, paired statistics, the verdict and the foil audit: numbers in, numbers out."""

"""Scores that another model gave to groups or pairs: reading, joining and summing them up."""

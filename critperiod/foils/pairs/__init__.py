"""A user's pairs of caption and foil: reading, auditing, scoring and reviewing them."""

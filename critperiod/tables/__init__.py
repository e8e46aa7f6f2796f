"""A user's file becomes a table. Which column means what is left to `pair_files` and the like."""

"""A user's file becomes a data frame, and can be saved again with fewer rows.

Which column means what is left to the caller, whose `Layout` only helps to find the header.
"""

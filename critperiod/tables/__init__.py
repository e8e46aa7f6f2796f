"""Reads a user's file as a table, and saves it again with fewer rows.

`reading.table_of` reads it, `roles.ColumnRoles` finds the column for each role, `selection` keeps
some rows, and `numbers.numbers_in` reads numbers. The caller's `Layout` says what the columns mean.
Whatever a file leaves open raises `AmbiguousInput`, which names the choice that would settle it.
"""

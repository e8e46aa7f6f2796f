"""Reads a user's runs as rows of arm, seed, step and value, and pairs them by seed.

In order: `files` finds and opens the files, which `tables/` joins into one table. `reshaping`
gives it a row for each step. `columns`, `runs` and `names` find each value's step, arm and seed,
and `measures` and `scores` its number. `reading` puts those together as `UserCurves`. Then `steps`
takes each run's value at the readings, `pairing` keeps the seeds that have both arms, and `faults`
finds what rules out a verdict. The verdict itself is in `findings/user_curves.py`.

`order` stands apart: it plans the batches for a user's training loop.
"""

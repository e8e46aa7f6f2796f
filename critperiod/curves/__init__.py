"""A user's own runs become rows of arm, seed, step and value, and those become pairs.

`files` finds and opens the files, and `tables/` joins them into one table. `reading` turns that
into `OwnCurves`, with the help of `columns`, `measures` and `names`. `steps` takes each run's
value at the readings, `pairing` keeps the seeds that have both arms, and `faults` finds what
rules out a verdict. The verdict itself is `findings/own.py`.
"""

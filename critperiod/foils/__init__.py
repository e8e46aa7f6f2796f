"""The foil workbench, without its pages.

`families` has our generated foils, `pairs` a user's captions and foils, and `scores` a model's
scores on either. The modules beside them hold what these share, and `workbench` the public API.
"""

"""The trainer, the runner that drives it, and background jobs."""

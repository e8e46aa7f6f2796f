"""The search for heads on a user's set of pairs: reading it, running it, and its finding."""

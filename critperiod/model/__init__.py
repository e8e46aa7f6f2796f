"""The transformer, plain or with causal attention."""

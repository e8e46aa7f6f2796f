"""The views of the causal attention page."""

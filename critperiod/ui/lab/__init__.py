"""The intervention lab: its sliders and the views below them."""

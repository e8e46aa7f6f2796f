"""Checkpoints on groups: scoring, interventions, Fisher information and the causal test."""

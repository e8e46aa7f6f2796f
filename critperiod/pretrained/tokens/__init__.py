"""Models that turn a picture into tokens, which a language model reads before the question."""

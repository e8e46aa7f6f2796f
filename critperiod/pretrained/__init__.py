"""Other people's models: texts or images in, scores out. Only this part imports transformers."""

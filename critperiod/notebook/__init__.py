"""The figures of the public API, which a notebook displays."""

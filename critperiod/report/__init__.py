"""A study as JSON or Markdown."""

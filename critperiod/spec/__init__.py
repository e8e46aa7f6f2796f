"""Plain descriptions of studies and edits. Nothing here draws, trains or scores."""

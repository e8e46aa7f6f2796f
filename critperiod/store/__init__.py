"""Study folders, and the files that users bring."""

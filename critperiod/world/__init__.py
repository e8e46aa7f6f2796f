"""Scenes, captions and their truth, foils, groups and rendering."""

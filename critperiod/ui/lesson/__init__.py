"""The lesson in the app."""

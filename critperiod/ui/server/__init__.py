"""The server around the pages: who owns it, what it admits, and how it starts."""

"""The foil workbench: users' files and images, audits, shortcuts and composed groups."""

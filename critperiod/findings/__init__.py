"""Every sentence about a result, for the app, the commands and the docs alike."""

"""The command line. Commands import what they need when they run, so each starts quickly."""

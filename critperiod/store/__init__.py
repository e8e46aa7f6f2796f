"""The folders of studies and sweeps, and the files that users ask for."""

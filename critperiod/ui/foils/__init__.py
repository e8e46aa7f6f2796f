"""The parts of the pages that check foils."""

"""What all pages share: the address, pickers, figures, terms and caches."""

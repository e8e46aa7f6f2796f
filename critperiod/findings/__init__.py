"""One module for each question. Pages, reports and JSON all show the findings made here."""

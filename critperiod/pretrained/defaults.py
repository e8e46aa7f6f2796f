"""The models that check a user's pairs unless she names others, and how long they take.

`tests/benchmarks/planted_faults.py` compares the candidates, and measures the times. This module
imports nothing heavy, so a command's help may use it.
"""

LANGUAGE_MODEL = "distilbert/distilgpt2"
PICTURE_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"

# On one processor core, for a pair with a picture of its own.
SECONDS_PER_PAIR = {
    LANGUAGE_MODEL: 0.1,
    PICTURE_MODEL: 3.5,
}

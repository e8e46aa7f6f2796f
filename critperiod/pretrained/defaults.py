"""The models that check a user's pairs unless she names others, and how long they take.

`tests/benchmarks/planted_faults.py` compares the candidates, and measures the times. This module
imports nothing heavy, so a command's help may use it.
"""

from critperiod.pretrained.architectures import BLIP, SMOLVLM

LANGUAGE_MODEL = "distilbert/distilgpt2"
PICTURE_MODEL = SMOLVLM.hub_name  # BLIP finds as many faults, but is three times as large

# On one processor core, for a pair with a picture of its own.
SECONDS_PER_PAIR = {
    LANGUAGE_MODEL: 0.04,
    PICTURE_MODEL: 1.8,
    BLIP.hub_name: 1.5,
    "google/siglip-base-patch16-224": 0.6,
    "google/siglip2-base-patch16-224": 0.6,
}

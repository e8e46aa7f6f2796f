"""The table of the architectures that take questions and edits.

To support another, write its `Answerer` (see `answerer.py`) and add a row. Pages and commands take
a model's name from here. This module imports nothing heavy, so a command's help may use it.
"""

from typing import NamedTuple


class Architecture(NamedTuple):
    """One kind of model, with the words that pages use for it."""

    label: str  # its name on a page
    address: str  # the value of `model` in the address of Interventions
    description: str  # completes the sentence "LABEL is …"
    hub_name: str  # of the checkpoint that is offered first
    answerer: str  # "module:class", imported only when a model is loaded


# The keys are the classes of transformers, as a model's config.json names them.
ARCHITECTURES = {
    "BlipForQuestionAnswering": Architecture(
        label="BLIP",
        address="blip",
        description="a pretrained model of the same design at full size, and takes photographs",
        hub_name="Salesforce/blip-vqa-base",
        answerer="critperiod.pretrained.blip:Blip",
    ),
}
DEFAULT_ANSWERER = ARCHITECTURES["BlipForQuestionAnswering"]  # the shipped numbers are of this one
ANY_ANSWERER = " or ".join(each.label for each in ARCHITECTURES.values())

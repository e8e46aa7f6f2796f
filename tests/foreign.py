"""A model adapter that shares nothing with ours: other sizes, one question, and no torch."""

import numpy as np

from critperiod.charts.groups import IMAGE, grid_picture
from critperiod.charts.picture import Picture, text
from critperiod.errors import CritperiodError
from critperiod.probe.base_lab import BaseLab
from critperiod.spec.model import Site
from critperiod.ui.live.lab_view import LabView

LAYERS, HEADS, PLACES = 11, 6, 9
QUESTION = ("is", "the", "cup", "on", "the", "left", "**?")
SEEING = 10, 5, 6  # the layer, head and token that carry the answer
ORIGINAL = np.zeros((2, LAYERS, len(QUESTION), HEADS))
ORIGINAL[:, SEEING[0], SEEING[2], SEEING[1]] = 1, -1


class ForeignAdapter:
    """The first answer's score is the sum of all contributions, and the second's its opposite."""

    def __init__(self):
        self.groups, self.heads, self.tokens = ["the only one"], range(HEADS), QUESTION
        self.sites = [Site(layer) for layer in range(LAYERS)]
        self.grid = 3, 3
        self.sources = {"zero": "nothing", "partner": "the other photograph"}

    def __str__(self):
        return "the stranger"

    def check(self, edit):
        if edit.part != "cross":
            raise CritperiodError("only cross-attention can be edited")

    def scores(self, variants, groups, recording=None):
        edited = np.array([self._edited(edits) for edits in variants])
        if recording:
            by_site = {site: edited[:1, :, None, site.layer, ..., None] for site in self.sites}
            recording.outputs["cross"] = by_site
            looks = np.eye(PLACES)[np.arange(len(QUESTION))[:, None].repeat(HEADS, 1)]
            recording.attention = dict.fromkeys(self.sites, np.tile(looks, (1, 2, 1, 1, 1, 1)))
        return (edited.sum((2, 3, 4))[:, None, :, None] * [1, -1]).repeat(len(groups), 1)

    def slopes(self, edits, groups):
        found = []
        for edit in edits:
            change = (self._edited([edit]) - ORIGINAL)[:, edit.layer, ..., None]
            places = np.isin(range(PLACES), edit.region) / PLACES if edit.region else 1
            found.append((edit, change * np.reshape([2, -2], (2, 1, 1, 1)) * places))
        return found

    def _edited(self, edits):
        found = ORIGINAL.copy()
        for edit in edits:
            words, heads = edit.words or range(len(QUESTION)), edit.heads or self.heads
            at = np.ix_([0, 1], [edit.layer], words, heads)
            source = ORIGINAL[::-1][at] * (edit.source == "partner")
            share = len(edit.region or range(PLACES)) / PLACES  # it reads all places alike
            found[at] += edit.strength * share * (source - found[at])
        return found


class ForeignView(LabView):
    def __init__(self):
        super().__init__(BaseLab(ForeignAdapter()), "foreign")

    def _run_group(self, edits, group):
        result = super()._run_group(edits, group)
        return result._replace(said=["<yes>" if yes > no else "no" for yes, no in result.scores])

    def texts(self, group):
        return [QUESTION]

    def pictures(self, group):
        return [Picture("", IMAGE, IMAGE)] * 2

    def score_picture(self, group, scores, before):
        return grid_picture(self.pictures(group), [["yes"], ["no"]], scores, before)

    def attention_picture(self, title, group, image, layers):
        said = f"{len(layers)} layers look at place {layers[-1].argmax()} of image {image}"
        return Picture(text(0, 20, said), 300, 30)

    def credit(self, edits=(), alone=True):
        return "From the stranger."

    def sourced(self, table, edits):
        return table.assign(model="stranger", edits=len(edits))

"""The view of where a word looks in an image, for any lab."""

from collections.abc import Mapping
from itertools import product

import numpy as np
import pandas as pd
import streamlit as st

from critperiod.charts.picture import Panels, Picture
from critperiod.ui.live.caption import describe_edits
from critperiod.ui.live.edits import Edits
from critperiod.ui.live.lab_view import GroupPass, LabView
from critperiod.ui.live.parts import Live, LiveFigure
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import memoized
from critperiod.ui.shared.figures import show_figure
from critperiod.ui.shared.pickers import pick_word

_WEIGHING = (
    "Much attention rests on places of background from which a head reads next to nothing. This "
    "multiplies each place's attention by the length of its value, the vector that the head reads."
)


def show_attention(
    lab_views: Mapping[str, LabView], group: int, live: Live[Edits] | None = None
) -> None:
    """Shows where a word looks, for models given by title, two side by side.

    With the sliders' `live`, each model is shown before and after the edits.
    """
    first = next(iter(lab_views.values()))
    heads = min(len(each.lab.adapter.heads) for each in lab_views.values())
    texts = first.texts(group)
    has_captions = len(texts) > 1  # or else one question
    label = "Picture and caption" if has_captions else "Picture"
    letters = ["a", "b"] if has_captions else [""]
    pairings = {
        name + letter: (image, text)
        for image, name in enumerate("AB")
        for text, letter in enumerate(letters)
    }
    with st.container(horizontal=True):
        pairing = url.segments(label, "cell", list(pairings), show=" ".join)
        image, text = pairings[pairing]
        words = texts[text]
        slot = pick_word("Word", words)
        head = url.segments("Head", "head", ["mean", *map(str, range(heads))])
    lengths = first.value_lengths
    if lengths is not None and not url.toggle("Weigh by values", "weigh", True, help=_WEIGHING):
        lengths = None

    def weights_by_layer(group_pass: GroupPass) -> list[np.ndarray]:
        """Returns the chosen word's and head's attention over the image, in each layer."""
        by_head = [weights[image, text, slot] for weights in group_pass.attention]
        if lengths is not None:
            by_head = list(by_head * lengths[image])
        layers = [w.mean(0) if head == "mean" else w[int(head)] for w in by_head]
        return layers if lengths is None else [w / w.sum() for w in layers]

    @memoized(size=2 * len(lab_views))  # so that a move draws only the strips after the edits
    def strip(title: str, lab_view: LabView, edits: Edits) -> tuple[Picture, list[np.ndarray]]:
        layers = weights_by_layer(lab_view.group_pass(edits, group))
        return lab_view.attention_picture(title, group, image, layers), layers

    is_live = live is not None  # `live` holds `draw`, so naming it there would make a cycle

    def draw(edits: Edits) -> LiveFigure[Panels]:
        moments = {"before": (), "after the same edits": edits} if edits else {"unedited": ()}
        editable = {
            t: each for t, each in lab_views.items() if not any(map(each.lab.refusal, edits))
        }
        strips = []
        rows = {}
        for (when, applied), (name, lab_view) in product(moments.items(), editable.items()):
            title = f"{name}, {when}" if is_live else name
            picture, layers = strip(title, lab_view, applied)
            strips.append(picture)
            rows[title] = lab_view, applied, layers

        def numbers() -> pd.DataFrame:
            tables = {
                title: lab_view.sourced(pd.DataFrame(np.array(layers)).add_prefix("cell_"), applied)
                for title, (lab_view, applied, layers) in rows.items()
            }
            table = pd.concat(tables, names=["panel", "layer"]).reset_index()
            table = table if lengths is None else table.assign(weighed_by="value length")
            return table.assign(group=group, cell=pairing, word=words[slot], slot=slot, head=head)

        which = "the mean of the heads" if head == "mean" else f"head {head}"
        if not has_captions:
            which += f", in picture {pairing}"
        if lengths is not None:
            which += ", weighed by the values' lengths"
        about = f"Where “{words[slot]}” in “{' '.join(words)}” looks, in percent, for {which}."
        caption = f"{about} {first.group_label(group)}{first.credit(alone=False)}"
        if edits:
            caption += (
                f" {describe_edits(first, edits)} Attention moves only after an edited layer."
            )
        return LiveFigure(Panels(strips, 2, gap=20), numbers, caption)

    if live:
        live.show_figure("attention", draw)
    else:
        picture, numbers, caption = draw(())
        show_figure(picture, numbers, "attention", caption)

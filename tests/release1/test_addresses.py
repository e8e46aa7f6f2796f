"""Links made for release 1 still show what they showed.

Each address comes with words that only appear if its values were used: mostly the captions that
say where a figure's numbers are from. Reword them along with the pages, but never an address.
"""

import re
from urllib.parse import parse_qsl

import pytest
from headless import run_page, without_terms
from release1.recorded import restore

from critperiod import StudySpec, open_study, run

TEXTS = ("title", "subheader", "markdown", "caption", "info", "success", "warning")

PARTS = {
    "puzzle": "Does it matter when you learn something?",
    "scoring": "How a model answers",
    "practice": "Two kinds of practice",
    **dict.fromkeys(["orders", "predict", "blocks"], "Who passes more puzzles after both blocks?"),
    "tail": "Now add the tail",
    "shortcut": "What did Late really learn?",
    "gray": "Covering one eye",
    "three": "Three studies side by side",
    "therapy": "Can it be undone?",
    "moral": "How to tell them apart",
}
ADDRESSES = {f"/?part={part}": [words] for part, words in PARTS.items()}
ADDRESSES |= {
    "/?part=blocks&guess_blocks=early": ["You guessed “Early”"],
    "/?part=tail&guess_tail=late": ["You guessed “Late”"],
    "/evidence?study=head-start&view=verdict&metric=text": ["**Head start.**", "gap in text score"],
    "/evidence?study=deprivation&view=fisher": ["Study deprivation", "Medians over seeds"],
    "/evidence?view=fisher&measure=distance": ["Distance moved"],
    "/evidence?view=all": ["paper-reversed", "confounded-dial"],
    "/evidence?view=onsets": ["timing of the grayscale block", "moving the relational block"],
    "/evidence?view=paper": ["From the shipped paper studies"],
    "/scenes?study=gray&seed=2&batch=1&examples=3": [
        "Study gray, seed 2, therapy stream, batch 1.",
        "Examples = 3",
    ],
    "/groups?study=paper&seed=1&step=800&foil=shape": [
        "Study paper, seed 1, step 800, held-out groups with shape foils"
    ],
    "/groups?study=paper&seed=0&step=600&foil=color": [
        "Study paper, seed 0, step 600, held-out groups with color foils"
    ],
    "/groups?study=confounded&contrast=catt,plain-large&split=common&order=worst-catt&place=3": [
        "Study confounded, seed 0, step 800, common groups",
        "Plain large caption a",
    ],
    "/trajectories?study=paper&metric=text": ["Study paper,", "Text score, Early − Late"],
    "/trajectories?study=deprivation&split=seen&foil=shape&contrast=therapy,late&singly=1": [
        "Study deprivation, seeds 0-11, steps 0-1400, seen groups with shape foils",
        "Margin, Therapy − Late",
        '"detail": {"field": "seed"',
    ],
    "/interventions?study=paper&arm=late&seed=0&step=600&view=seeds": [
        "Study paper, late arm, seed 0, step 600",
        "every seed with weights",
    ],
    "/interventions?arm=late&edits=0:partner:0.5:h0.1:w0&view=code": [
        "Edits: 0:partner:0.5:h0.1:w0.",
        "from critperiod import",
    ],
    "/interventions?study=deprivation&arm=early&seed=1&step=800&split=seen&foil=role&group=9"
    "&donor_arm=therapy&donor_seed=0&donor_step=600&edits=0:mean:0.25,1:donor:0.5"
    "&view=attention&cell=Bb&word=3&head=2": [
        "Study deprivation, early arm, seed 1, step 800, seen groups with role foils",
        "Donor: therapy, seed 0, step 600. Group 9. Edits: 0:mean:0.25, 1:donor:0.5.",
        "Where “cyan” in “red triangle above cyan circle” looks, in percent, for head 2",
    ],
    "/interventions?study=gray&step=6&donor_seed=2&edits=0:donor:1&view=code": [
        "Study gray, late arm, seed 0, step 6",
        "Donor: early, seed 2, step 6.",
    ],
    "/interventions?study=biased&arm=catt&edits=1:zero:1:x"
    "&view=effects&map_source=zero&map_scope=sample&map_stream=cross-sample": [
        "Edits: 1:zero:1:x.",
        "Source: zero. The first 8 groups. Study biased, catt arm",
        "Branch = cross-sample",
    ],
    "/mechanism?study=deprivation": ["Study deprivation, seeds 4-11, step 800"],
    "/mechanism?test=1": ["Study paper, seeds 6-19, step 600", "Late into Early"],
    "/catt?view=results": ["Study confounded, seeds 0-11"],
    "/catt?view=scene&catt_arm=catt-random&group=5": ["CATT random:", "Group 5. Study confounded"],
    "/catt?view=streams&catt_study=biased&group=2&edits=0:zero:0.5:x": [
        "Study biased, catt arm",
        "Group 2. Edits: 0:zero:0.5:x.",
    ],
    "/compose?study=gray&seed=1&step=8&more=therapy.0.6&foil=shape"
    "&color1=green&shape1=cross&cell1=12&color2=yellow&shape2=triangle&cell2=13": [
        "Early, seed 1, step 8 caption a green cross left of yellow triangle",
        "caption b green triangle left of yellow cross",
        "Therapy, seed 0, step 6",
        "Study gray.",
    ],
    "/compose?caption=blue square above red circle&against=cyan cross left of red circle": [
        "caption a blue square above red circle caption b cyan cross left of red circle"
    ],
    "/audit?study=confounded&source=family&foil=shape&split=common&sheet=2": [
        "Shape swap, 1,024 common groups",
        " 12 A green square blue triangle",
    ],
    "/audit?study=gray&source=training&stream=grayscale&seed=2": [
        "Study gray, seed 2, the first 16 examples of stream grayscale"
    ],
    "/foils?sheet=2": ["Id 6,", "Id 36,"],
    "/score?study=confounded&foil=shape&split=common&count=12&size=64&order=file&place=3": [
        "12 common groups (shape swap)",
        "Image size = 64",
        "Id 2 caption a red circle above green square",
    ],
    "/score?images=0&order=ties": ["Id 33 ", "with no images"],
    "/train": ["The curriculum of classroom:"],
    "/train?view=new&preset=paper&seeds=3-4&device=auto&save_as=mine": [
        "The curriculum of mine:",
        "1,400 updates a run",
        "Train seeds 3-4",
        "Device = auto",
    ],
    "/train?preset=file": ["Upload a spec"],
    "/train?view=yours&study=gray&metric=text&foil=order-free": [
        "Study gray, seeds 0-2, steps 0-8, held-out groups with order-free foils",
        "Text score",
    ],
    "/train?view=yours&study=biased&split=common&device=auto": [
        "Study biased, seed 0, steps 0-3, common groups",
        "Train on = auto",
    ],
}


def shown(address):
    """The page's words, those in its drawings and charts, and the choices in its controls."""
    path, _, query = address.partition("?")
    app = run_page(path[1:] or "lesson", **dict(parse_qsl(query)))
    assert [error.value for error in app.error] == []
    words = [element.value for kind in (*TEXTS, "code") for element in app.get(kind)]
    words += [button.label for button in app.button]
    words += [chart.proto.spec for chart in app.get("vega_lite_chart")]
    words += [f"{each.label} = {each.value}" for each in (*app.selectbox, *app.get("button_group"))]
    text = re.sub(r"</?[a-z][^>]*>", " ", without_terms(" ".join(words))).replace("\\", "")
    return f" {' '.join(text.split())} "


@pytest.mark.parametrize("address", ADDRESSES, ids=lambda address: address[:60])
def test_an_address_shows_what_it_names(address, home):
    if re.search("study=(gray|biased)", address):
        restore(home)
    text = shown(address)
    assert [words for words in ADDRESSES[address] if words not in text] == []


def test_the_causal_attention_page_takes_a_seed_and_a_step(home):
    """No shipped study has CATT weights at more than one of either."""
    restore(home)
    data = open_study("biased").spec.model_dump()
    data["training"]["keep_every"] = 2
    run(StudySpec.parse(data | {"name": "more"}), seeds="0-1", device="cpu", workers=1)
    text = shown("/catt?view=dictionaries&catt_study=more&catt_seed=1&catt_step=2")
    assert "Image dictionary. Study more, catt arm, seed 1, step 2." in text

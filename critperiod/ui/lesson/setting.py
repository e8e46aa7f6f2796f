"""The first half of the lesson: the puzzle, the two kinds of practice, and the two orders."""

import streamlit as st

from critperiod.analysis.scores import group_metrics, score_table
from critperiod.charts.groups import group_picture
from critperiod.charts.picture import Picture, titled
from critperiod.charts.scenes import example_card
from critperiod.charts.trajectories import phase_table, timeline_chart
from critperiod.curriculum import BatchId, batch
from critperiod.report.figures import sourced
from critperiod.report.provenance import provenance
from critperiod.store.study import Checkpoint
from critperiod.ui import url
from critperiod.ui.figures import offer_files, show_figure, show_picture
from critperiod.ui.lesson.stage import legible, say
from critperiod.ui.loading import load_lab, load_study
from critperiod.ui.terms import METRIC_HELP
from critperiod.world.captions import truth
from critperiod.world.groups import evaluation_groups

GUESSES = {"early": "Early", "late": "Late", "neither": "Neither"}
QUESTIONS = {
    "blocks": "Who passes more puzzles right after the two blocks?",
    "tail": "And after the tail?",
}


def puzzle() -> None:
    study = load_study("paper")
    groups = evaluation_groups(study.spec.world, "held-out", "color", 1)
    words, picture = st.columns([2, 3], gap="large")
    with words:
        say(
            "A kitten whose eye is covered for its first weeks never sees well with it. That is a "
            "**critical period**: *when* an experience comes matters for good. Do machines have "
            "them too?\n\n"
            "To find out, we give a tiny model this puzzle. Two pictures, two captions, the same "
            "words. Each caption is true of one picture and false of the other: there it is a "
            "**foil**. Only by looking can you tell which."
        )
    with picture:
        show_picture(group_picture(groups, 0), "Two pictures and two captions", zoom=1.5)


def scoring() -> None:
    study = load_study("paper")
    checkpoint = Checkpoint("late", 0, study.spec.readings["blocks"])
    words, picture = st.columns([2, 3], gap="large")
    with picture:
        lab = load_lab(study, checkpoint, "held-out", "color")
        scores, count = lab.scores(), len(lab.groups)
        figure = group_picture(lab.groups, 0, scores[0])
        arm, seed, step = checkpoint
        source = provenance(study, [seed], step, arm=arm, split=lab.split, foil=lab.foil)
        about = checkpoint._asdict() | {"split": lab.split, "foil": lab.foil}
        show_picture(figure, source, zoom=1.35)
        offer_files(figure, sourced(score_table(scores[:1]), study, **about), "puzzle", source)
    with words:
        outcome = "does" if group_metrics(scores[0])["text"] else "does not"
        say(
            "A trained model gives every picture and caption a number: the higher, the better they "
            "match.\n\nRead along each row: the picture **picks** the caption with the higher "
            "number. The model **passes** if both pictures pick their true caption. "
            f"This one {outcome} (the mark beside “text”).\n\n"
            f"From here on we count the share of {count} such puzzles passed. Guessing passes 25%, "
            "and ignoring the pictures passes none."
        )
        st.caption(f"The other marks are for later. {METRIC_HELP}")


def practice() -> None:
    study = load_study("paper")
    say(
        "The model learns by practice: prefer the caption, reject the foil. In **relational** "
        "practice, “left of” and “above” tell the truth. In **control** practice the two halves of "
        "a caption come in random order, so those words tell it nothing."
    )
    relational, control = (batch(study.spec, 0, BatchId(n, 0)) for n in ("relational", "control"))
    misleading = next(
        index
        for index in range(len(control))
        if not truth(control.captions(index)[0], control.a[index]).spatial
    )
    _show_cards(
        {
            "Relational: the order is true": example_card(relational, 0, ()),
            "Control: the order may be wrong": example_card(control, misleading, ()),
        }
    )
    st.caption("Each scene is drawn twice: crisply, and as the 32 × 32 pixels that the model gets.")


def orders() -> None:
    study = load_study("paper")
    say(
        "Now take identical twins: two copies of one untrained model. Both get exactly the same "
        "examples, and **only the order differs**. Early has its **block** of relational practice "
        "first, and Late has it second. Then both get the same **tail**, a mix of the two.\n\n"
        f"One pair could be luck, so we trained {len(study.seeds)} pairs."
    )
    _show_orders()


def _show_orders() -> None:
    study = load_study("paper")
    spec, until = study.spec, study.spec.readings["tail"]
    chart = legible(timeline_chart(spec, until, size=17))
    phases = sourced(phase_table(spec, until), study)
    show_figure(chart, phases, "orders", "Study paper. An update is one small step of learning.")


def predict() -> None:
    say("Guess before you look. If there is a critical period, Early should win for good.")
    for reading, question in QUESTIONS.items():
        say(f"**{question}**", key=reading)
        key = f"guess_{reading}"
        st.segmented_control(
            question,
            list(GUESSES),
            format_func=GUESSES.__getitem__,
            label_visibility="collapsed",
            size="large",
            **url.bound(key, url.read(key) if url.read(key) in GUESSES else None, lambda v: v),
        )
    _show_orders()


def gray() -> None:
    spec = load_study("deprivation").spec
    say(
        "Could this method see a critical period, if there were one? Let us try to make one, by "
        "covering an eye. In new practice the two objects change places, so color *or* shape is "
        "enough to reject the foil. One block is in color and one is **gray**. Early gets color "
        "first, Late gets gray first, and from the tail on both see color. The puzzles "
        "swap colors, as before."
    )
    color, without = (batch(spec, 0, BatchId(stream, 0)) for stream in ("color", "grayscale"))
    _show_cards(
        {
            "Color: either cue works": example_card(color, 0, ()),
            "Gray: only shape works": example_card(without, 0, ()),
        }
    )


def _show_cards(cards: dict[str, Picture]) -> None:
    for column, (title, card) in zip(st.columns(len(cards)), cards.items(), strict=True):
        with column:
            show_picture(titled(title, card, size=14), title, zoom=1.8)

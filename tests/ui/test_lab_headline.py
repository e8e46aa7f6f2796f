"""The sentence above the sliders says what their edits did, in few words."""

import pytest
from foreign import ForeignView
from headlines import check_sentence

from critperiod import Edit, Lab
from critperiod.analysis.notation import percent
from critperiod.spec.edit import SOURCES
from critperiod.ui.live.caption import describe_edits
from critperiod.ui.live.edits import decode
from critperiod.ui.live.headline import describe_outcome
from critperiod.ui.live.lab_view import GroupPass, StudyLabView


@pytest.fixture(scope="module")
def late():
    return StudyLabView(Lab("paper", "late", 0, 600))


@pytest.mark.parametrize(
    ("edits", "opening"),
    [
        ("", "With no slider moved"),
        ("0:zero:1", "With the first layer switched off"),
        ("2:mean:0.5", "With the last layer partly switched off"),
        ("1:partner:1:h2", "With one head patched"),
        ("0:donor:1:h0.1", "With some heads patched"),
        ("0:zero:1,1:partner:1", "With some layers switched off or patched"),
        ("0:partner:1,1:partner:1,2:partner:1:w0", "With every layer partly patched"),
    ],
)
def test_it_names_the_edit_and_the_share_of_puzzles_passed(late, edits, opening):
    edits = tuple(decode(edits))
    sentence = describe_outcome(late, edits)
    check_sentence(sentence)
    assert sentence.startswith(f"{opening}, the model Late ")
    before, after = (percent(late.lab.metrics(each)["text"]) for each in ((), edits))
    assert f"passes {after} of" in sentence
    assert (f"instead of {before}" in sentence) == (before != after)


@pytest.mark.parametrize(
    ("edits", "words"),
    [
        ("0:zero:1,1:zero:1,2:zero:1", "layers 0-2 switched off."),
        ("0:zero:0.6,2:mean:1", "layer 0 switched off at 60%; layer 2 replaced by the mean."),
        ("1:question:1:h2", "head 2 of layer 1 patched from the other caption."),
        ("0:zero:1:r4", "layer 0 switched off. Painted: 1 of 16 places."),
    ],
)
def test_a_caption_gives_the_edits_in_words(late, edits, words):
    assert describe_edits(late, decode(edits)) == f"Edits: {words}"


def test_a_caption_has_words_for_every_source(late):
    assert len({describe_edits(late, [Edit(layer=0, source=s)]) for s in SOURCES}) == len(SOURCES)


def test_passes_that_hang_on_near_ties_are_called_so(late):
    early = StudyLabView(Lab("paper", "early", 0, 600))
    assert describe_outcome(early, ()).endswith("mostly on near ties.")
    assert "tie" not in describe_outcome(late, ())


def test_an_answer_that_stays_while_its_lead_shrinks_is_told_from_no_effect():
    weaker, idle = (Edit(layer=10, strength=0.5),), (Edit(layer=3),)
    assert describe_outcome(ForeignView(), weaker).endswith("but its scores get worse.")
    assert describe_outcome(ForeignView(), idle).endswith("the same answers.")


def test_answers_full_of_numbers_are_not_quoted():
    class Counting(ForeignView):
        def _run_group(self, edits, group):
            scores, attention, _ = super()._run_group(edits, group)
            return GroupPass(scores, attention, ["(1, 2, 3)" if edits else "4", "5"])

    sentence = describe_outcome(Counting(), (Edit(layer=0),))
    check_sentence(sentence)
    assert "changes its answer for picture A" in sentence

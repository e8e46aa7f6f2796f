"""Varying a study: values as typed, fields by path, phase lengths, and the grid of cells."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import variant

from critperiod import CritperiodError, load_spec
from critperiod.spec.files import changed_fields, preset_names
from critperiod.spec.overrides import only_arms, phase_lengths, with_fields
from critperiod.spec.sweep import design_sweep
from critperiod.spec.typed import format_value, parse_setting, parse_values

PAPER, DEPRIVATION = load_spec("paper"), load_spec("deprivation")


def lengths(spec):
    return {name: [phase.steps for phase in arm.phases] for name, arm in spec.arms.items()}


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("0.0003, 1e-3,.5,", [0.0003, 0.001, 0.5]),
        ("1-3,8", [1, 2, 3, 8]),
        ("constant,cosine", ["constant", "cosine"]),
        ("True,false,none", [True, False, None]),
        ("[color],[color, shape-word],[]", [["color"], ["color", "shape-word"], []]),
        ("[red circle],'a,b'", [["red circle"], "a,b"]),
        ("{dictionary=8,start=random}", [{"dictionary": 8, "start": "random"}]),
    ],
)
def test_values_are_read_as_typed_and_written_back(text, values):
    assert parse_values(text, "field") == values
    assert parse_values(",".join(map(format_value, values)), "field") == values


def test_a_setting_of_several_values_is_a_list_but_a_title_is_text():
    assert parse_setting("color,shape", "evaluation.foils") == ["color", "shape"]
    assert parse_setting("", "causal_tests") == []
    assert parse_setting("Rate, again [2]", "title") == "Rate, again [2]"


@given(st.text("01-.,e[]{}='\" \n#\\a٣²", max_size=12))
def test_any_text_is_read_or_refused_by_its_field(text):
    try:
        assert isinstance(parse_values(text, "the.field"), list)
    except CritperiodError as error:
        assert str(error).startswith("the.field: ")  # noqa: PT017


@pytest.mark.parametrize(
    ("field", "value", "same_as"),
    [
        ("training.betas.1", 0.9, {"training__betas": [0.9, 0.9]}),
        ("streams.control.foils", "shape", {"streams__control__foils": ["shape"]}),
        ("arms.late.phases.1.reverse", True, {"arms__late__phases__1__reverse": True}),
        ("arms.late.phases.relational.reverse", True, {"arms__late__phases__1__reverse": True}),
        (
            "phases.control.reverse",
            True,
            {"arms__early__phases__1__reverse": True, "arms__late__phases__0__reverse": True},
        ),
        ("model.catt.dictionary", 8, {"model__catt": {"dictionary": 8}}),
        ("roles.tail", "tail", {"roles": {"tail": "tail"}}),  # a field that dumps leave out
    ],
)
def test_a_path_sets_its_field_and_no_other(field, value, same_as):
    assert with_fields(PAPER, {field: value}) == variant(**same_as)


def test_a_length_moves_the_readings_and_keeps_the_arms_matched():
    shorter = with_fields(DEPRIVATION, {"phases.grayscale.steps": 50})
    assert lengths(shorter) == {
        "early": [300, 50, 200, 600],
        "late": [50, 300, 200, 600],
        "therapy": [50, 300, 200, 300, 300],
    }
    assert shorter.readings == {"blocks": 350, "tail": 550, "extension": 1150}


def test_an_arm_without_the_phase_keeps_pace():
    longer = lengths(with_fields(DEPRIVATION, {"phases.therapy": 400}))
    assert (longer["late"], longer["therapy"]) == ([300, 300, 200, 700], [300, 300, 200, 400, 300])


def test_a_split_phase_and_a_reading_within_a_phase_keep_their_proportions():
    spec = variant("deprivation-onset", readings__halfway=700)
    doubled = with_fields(spec, {"phases.color": 800, "phases.tail": 400})
    assert lengths(doubled)["onset-50"] == [100, 200, 700, 400]
    assert doubled.readings == {"blocks": 1000, "tail": 1400, "halfway": 1200}


@pytest.mark.parametrize("preset", preset_names())
def test_every_phase_of_every_preset_can_grow(preset):
    spec = load_spec(preset)
    for name, steps in phase_lengths(spec).items():
        assert with_fields(spec, {f"phases.{name}": steps}) == spec
        longer = with_fields(spec, {f"phases.{name}": steps + 37})
        assert (phase_lengths(longer)[name], longer.steps) == (steps + 37, spec.steps + 37)
        for arm in spec.arms:
            before, after = ([s.end for s in each.arms[arm].spans] for each in (spec, longer))
            for reading, step in spec.readings.items():
                if step in before:
                    assert longer.readings[reading] == after[before.index(step)]


def test_dropping_an_arm_drops_what_needs_it():
    pair = with_fields(DEPRIVATION, only_arms(DEPRIVATION, ["late", "therapy"]))
    assert (pair.contrasts, pair.matched, pair.causal_tests) == ((("therapy", "late"),), (), ())


def test_each_cell_differs_from_the_study_in_its_values_alone():
    sweep = design_sweep(PAPER, {"model.layers": np.arange(1, 3), "training.decay": "0.1,1"}, "3-4")
    cells = sweep.cells()
    assert [cell.name for cell in cells] == [
        f"layers-{layers}_decay-{decay}" for layers in "12" for decay in ("0.1", "1")
    ]
    for cell in cells:
        assert changed_fields(PAPER, cell.study) == ["model.layers", "training.decay"]
        assert [cell.study.model.layers, cell.study.training.decay] == list(cell.values.values())
        assert (cell.study.seeds, cell.updates) == ("3-4", 2 * 2 * 1400)


SIZES = ("layers", "mlp", "heads", "width", "image_layers")
BLOCKS = {"short": {"phases.relational": 50, "phases.control": 50}, "usual": {}}


def test_a_named_choice_sets_all_its_fields_beside_other_axes():
    vary = {"blocks": BLOCKS, "model.layers": [1, 2], "training.rate": [0.1, 0.2]}
    cells = {cell.name: cell.study for cell in design_sweep(PAPER, vary).cells()}
    assert len(cells) == 8
    short = cells["blocks-short_layers-2_rate-0.1"]
    assert (short.readings["blocks"], short.model.layers, short.training.rate) == (100, 2, 0.1)
    assert cells["blocks-usual_layers-2_rate-0.1"].readings == PAPER.readings
    with pytest.raises(CritperiodError, match=r"^phases.control.steps: .*both set and varied"):
        design_sweep(PAPER, vary, fixed={"phases.control": 10})


def test_a_choice_can_join_a_sweep_but_not_change_its_meaning():
    first, more, other = (
        design_sweep(PAPER, {"blocks": choices})
        for choices in (
            BLOCKS,
            {"long": {"phases.control": 900}},
            BLOCKS | {"short": {"steps": 99}},
        )
    )
    assert first.differences(more) == []
    assert [cell.study.steps for cell in first.joined(more).cells()] == [900, 1400, 2000]
    assert first.differences(other) == ["choice of axes"]
    assert first.study.name != other.study.name
    reordered = {"usual": {}, "short": dict(reversed(BLOCKS["short"].items()))}
    assert design_sweep(PAPER, {"blocks": reordered}).study.name == first.study.name


def test_values_that_a_folder_cannot_spell_get_safe_names_of_their_own():
    sweep = design_sweep(PAPER, {"arms.late.phases.0.name": ["../a", "A", "a", "a/", "早"]})
    names = [cell.name for cell in sweep.cells()]
    assert len({name.lower() for name in names}) == 5
    assert all(name.replace("-", "").isalnum() and name.isascii() for name in names)


def test_two_values_that_only_clash_leave_one_cell_empty():
    cells = design_sweep(PAPER, {"model.width": [12, 16], "model.heads": [4, 8]}).cells()
    assert [bool(cell.study) for cell in cells] == [True, False, True, True]
    assert re.search("width 12 .*heads 8", cells[1].why_invalid)


@pytest.mark.parametrize(
    ("vary", "cause"),
    [
        ({}, "^vary: .*not 0"),
        ({f"model.{size}": "8" for size in SIZES}, "^vary: .*not 5"),
        ({"size": {"small": {}, "tiny": {}}}, "^size: .*small and tiny set the same"),
        ({"size": {"small": 1}}, "^size: give each choice the fields"),
        ({"size": {"Very small": {"model.mlp": 8}}}, "^size: .*lower-case"),
        ({"size": {"small": {"model.mpl": 8}}}, "^size=small: .*'mlp'"),
        ({"size": {"small": {"seeds": "1"}}}, "^seeds: .*all cells"),
        ({"size": {"small": {"model.mlp": 8}}, "model.mlp": "16"}, "^model.mlp: another axis"),
        ({"model.layers": "1,2", "training.rte": "1"}, "^training.rte=1: .*'rate'"),
        ({"model.layers": "1,2", "training.rate": "0.1,-1"}, "^training.rate=-1: Input should be"),
        ({"training.rate": "nan"}, "^training.rate=nan: .*finite"),
        ({"training.rate": "0,001"}, "^training.rate: commas separate values"),
        ({"training.rate": "1,1.0"}, "^training.rate: .*twice"),
        ({"training.rate": ""}, "^training.rate: .*1 to 12.* 0"),
        ({"training.rate": 0.1}, "^training.rate: give a list"),
        ({"training.rate.x": "1"}, "^training.rate.x=1: .* single value"),
        ({"training..rate": "1"}, "'training..rate' .*path"),
        ({"seeds": "1,2"}, "^seeds: .*all cells"),
        ({"streams.gray.grayscale": "true"}, "'gray' .*color, grayscale, therapy"),
        ({"phases.gray.steps": "10"}, "'gray' .*color, grayscale, tail"),
        ({"phases.tail": "-1"}, "^phases.tail.steps=-1: .*whole number"),
        ({"phases.extension": "100"}, "extension .*therapy .*too short"),
        ({"phases.tail": "9", "phases.tail.steps": "8"}, "^phases.tail.steps: .*other axis"),
        ({"arms.late.phases.0.steps": "10"}, "^arms.late.phases.0.steps=10: .*phases.NAME.steps"),
        ({"model.mlp": "1-9", "training.batch": "1-8"}, "72 cells.* 64"),
        ({"model.mlp": "1-12", "phases.tail": "6000-6004"}, "updates.* 10,000,000"),
    ],
)
def test_a_wrong_sweep_is_refused_by_its_field(vary, cause):
    with pytest.raises(CritperiodError, match=cause):
        design_sweep(DEPRIVATION, vary)


def test_a_graded_loss_of_color_replaces_grayscale():
    cells = design_sweep(
        load_spec("deprivation"), {"streams.grayscale.color_loss": "0,0.5,1"}
    ).cells()
    assert [cell.study.streams["grayscale"].view.color_loss for cell in cells] == [0, 0.5, 1]
    with pytest.raises(CritperiodError, match=r"color_loss .*grayscale"):
        variant("deprivation", streams__grayscale__color_loss=0.5)


def test_an_arm_can_be_swept_alone_over_one_frozen_part():
    sweep = design_sweep(
        load_spec("closed-window"), {"arms.late.frozen": "none,readout"}, arms="late"
    )
    assert [cell.study.arms["late"].frozen for cell in sweep.cells()] == [None, ("readout",)]


def test_a_job_of_an_older_release_adds_its_values_and_leaves_the_design():
    """Its file lacks CATT's start, which then reads as today's."""
    stored, queued = (
        design_sweep(variant(model={"catt": catt}), {"training.rate": [rate]})
        for catt, rate in [({"merge": "random"}, 0.1), ({}, 0.2)]
    )
    joined = stored.joined(queued)
    assert (joined.differences(stored), joined.axes[0].values) == ([], (0.1, 0.2))

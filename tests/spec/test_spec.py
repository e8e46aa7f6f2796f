import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import variant

from critperiod import CritperiodError, load_spec
from critperiod.spec.files import PRESETS, changed_fields, dump_spec, parse_spec, preset_names
from critperiod.spec.typed import as_seeds, format_numbers, parse_numbers
from critperiod.spec.vocabulary import CONJUNCTIONS


@pytest.mark.parametrize("preset", preset_names())
def test_presets_survive_toml(preset):
    spec = load_spec(preset)
    assert spec.name == preset
    assert parse_spec(dump_spec(spec).encode(), "copy") == spec


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"training__rat": 1}, "training: .*'rat'.*'rate'"),
        ({"world__held_out": list(CONJUNCTIONS[:20])}, "world.held_out: leaves streams.relational"),
        ({"world__held_out": []}, "world.held_out: .*no held-out groups"),
        ({"world__held_out": ["pink circle"]}, "world.held_out.0: 'pink circle'"),
        ({"arms__late__phases__0__streams": ["relational"]}, "matched: early takes 700 batches"),
        ({"arms__late__phases__0__streams": ["nope"]}, "arms.late.phases.0.streams: 'nope'"),
        ({"arms__late__phases__0__steps": 10}, "arms.late.phases: 1110 updates"),
        (
            {"arms__late__phases__0__steps": 10**12},
            "arms.late.phases.0.steps: .*less than",
        ),
        ({"arms__late__model": {"widht": 8}}, "arms.late.model: unknown field 'widht'"),
        ({"model__width": 10**6}, "model.width: .*less than"),
        ({"model__heads": 5}, "model: width 48 .*heads 5"),
        ({"training__rate": float("nan")}, "training.rate"),
        ({"streams__control__foils": ["role"]}, "streams.control.foils: .*clause order"),
        ({"streams__control__bias": 0.5}, "world.common: streams.control.bias needs"),
        ({"readings__tail": 9000}, "readings.tail: step 9000"),
        ({"evaluation__every": 1}, "evaluation.every: 1400 .* 400.* 4 or more"),
        ({"evaluation": {"groups": 32, "curve_groups": 64}}, "evaluation.curve_groups: more than"),
        ({"primary": {}, "evaluation__splits": ["seen"]}, "primary.split .*default"),
        ({"name": "../elsewhere"}, "name: a name is"),
        ({"seeds": "0-999999999"}, "seeds: at most 1000"),
    ],
)
def test_a_wrong_spec_is_refused_by_field(changes, message):
    with pytest.raises(CritperiodError, match=message):
        variant(**changes)


def test_files_as_people_save_them():
    text = (PRESETS / "paper.toml").read_text()
    assert parse_spec(text.replace("\n", "\r\n").encode("utf-8-sig"), "f") == load_spec("paper")
    for data, message in [
        (text.encode("utf-16"), "f is not UTF-8"),
        (b"name = paper", "f: .*line 1"),
        (b"name = " + b"[" * 5000, "f .*nested"),
        (b"name = " + b"9" * 5000, "f: .*digits"),
        (b" " * 200_000, "at most 100 kB"),
    ]:
        with pytest.raises(CritperiodError, match=message):
            parse_spec(data, "f")


def test_only_what_changes_results_counts_as_a_change():
    changed = variant(title="Mine", seeds="7", training__rate=0.002)
    assert changed_fields(load_spec("paper"), changed) == ["training.rate"]


def test_seed_ranges_are_inclusive():
    assert parse_numbers("100-102, 7") == (7, 100, 101, 102)
    with pytest.raises(CritperiodError, match="'5-2'"):
        parse_numbers("5-2")


@given(st.sets(st.integers(0, 40), min_size=1))
def test_numbers_survive_formatting(numbers):
    assert set(parse_numbers(format_numbers(numbers))) == numbers


def test_curves_use_no_more_groups_than_there_are():
    assert variant(evaluation={"groups": 32}).evaluation.curve_groups == 32
    assert variant(evaluation={}).evaluation.curve_groups == 64
    with pytest.raises(CritperiodError, match=r"^evaluation\.groups: [^;]*$"):
        variant(evaluation={"groups": "many"})


def test_seeds_come_as_text_or_numbers():
    assert as_seeds("0-2") == as_seeds(range(3)) == as_seeds(iter([0, 1, 1, 2])) == (0, 1, 2)
    assert (as_seeds(12), as_seeds("12"), as_seeds([2, 0])) == ((12,), (12,), (2, 0))
    for wrong in ([], -1, [1.5], 1.5, "", range(1001)):
        with pytest.raises(CritperiodError, match=r"^seeds: "):
            as_seeds(wrong)

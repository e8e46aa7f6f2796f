"""Turning a design into a sweep: its axes, its size and time, and the button to start it."""

import shlex

import streamlit as st

from critperiod.errors import CritperiodError
from critperiod.spec.ineffective import has_effect
from critperiod.spec.overrides import phase_lengths, with_fields
from critperiod.spec.study import StudySpec
from critperiod.spec.sweep import SweepSpec, field_title
from critperiod.spec.typed import format_value
from critperiod.store.catalog import user_folder
from critperiod.training.sweeps import describe_plan, resolve_sweep
from critperiod.ui.shared import url
from critperiod.ui.shared.page import as_is
from critperiod.ui.train import actions
from critperiod.ui.train.start import SIX_SEEDS, can_reach_verdict

NO_AXIS = "none"
_FIELD_HELP = "Choose one, or type the path of any field of the spec, such as `training.clip`."


def pick_sweep_design(spec: StudySpec) -> SweepSpec:
    """Shows pickers for two axes, and returns the sweep of `spec` along them.

    The sweep takes the seeds and the name in the sidebar, if any were typed.
    """
    suggested = _suggest_axes(spec)
    columns = st.columns(2, gap="large")
    with columns[0]:
        first = _pick_axis("Vary", "vary", suggested)
    with columns[1]:
        second = _pick_axis("And also", "also", {NO_AXIS: ""} | suggested)
    if twice := first.keys() & second.keys():
        raise CritperiodError(f"Both axes vary {field_title(twice.pop())}; choose another for one.")
    seeds = spec.seeds if url.read("seeds").strip() else SIX_SEEDS
    named = {"name": spec.name} if url.read("save_as").strip() else {}
    return resolve_sweep(spec, first | second, None, seeds, named)[0]


def offer_sweep(sweep: SweepSpec, device: str) -> None:
    """Shows a sweep's size and time, with the button that starts it."""
    base = sweep.study
    plan = describe_plan(sweep, user_folder(base.name))
    with st.container(border=True):
        st.markdown(f"**Sweep “{as_is(base.title)}”**, seeds {base.seeds}  \n{as_is(plan)}")
        if not can_reach_verdict(base):
            st.caption("The map will show no verdicts, as those need a tail and an extension.")
        clicked = st.button("Start the sweep", type="primary", icon=":material/play_arrow:")
    if clicked:
        actions.train_sweep(sweep, device)


def sweep_command(sweep: SweepSpec, spec: StudySpec) -> str:
    """Returns the command that starts the same sweep from the TOML file of its design."""
    words = ["critperiod", "sweep", f"{spec.name}.toml", "--seeds", sweep.study.seeds]
    for axis in sweep.axes:
        words += ["--vary", f"{axis.field}={','.join(axis.labels)}"]
    if sweep.study.name == spec.name:
        words += ["--set", f"name={spec.name}"]
    return shlex.join(words)


def _suggest_axes(spec: StudySpec) -> dict[str, str]:
    """Returns the fields worth varying, each with values around the design's own, as text."""
    rate, model = spec.training.rate, spec.model
    around: dict[str, list[float]] = {"training.rate": [0.3 * rate, rate, 3 * rate]}
    for name, steps in phase_lengths(spec).items():
        lengths = (max(1, steps // 2), steps, 2 * steps)
        field = f"phases.{name}.steps"
        around[field] = [length for length in lengths if _with_field(spec, field, length)]
    around |= {"training.decay": [0.01, 0.1, 1], "training.batch": [16, 32, 64]}
    if not spec.parent:  # a fork keeps its parent's shape
        around["model.layers"] = [1, 2, 3]
        around["model.width"] = [model.heads * size for size in (4, 8, 12)]
    axes = {}
    for field, values in around.items():
        if any(has_effect(spec, _with_field(spec, field, value)) for value in reversed(values)):
            rounded = [format_value(float(f"{value:.6g}")) for value in values]
            axes[field] = ",".join(dict.fromkeys(rounded))
    return axes | {"training.schedule": "constant,cosine"}


def _with_field(spec: StudySpec, field: str, value: object) -> StudySpec | None:
    """Returns the spec with one field changed, or None if that is refused."""
    try:
        return with_fields(spec, {field: value})
    except CritperiodError:
        return None


def _pick_axis(label: str, key: str, suggested: dict[str, str]) -> dict[str, str]:
    """Picks a field and its values as `{field: text}`. The first `suggested` is the default."""
    field = url.text(key, 200) or next(iter(suggested))
    values_key = f"{key}_values"
    titles = {each: field_title(each).capitalize() for each in suggested} | {
        NO_AXIS: "Nothing else"
    }
    options = list(dict.fromkeys([*suggested, field]))
    st.selectbox(
        label,
        options,
        format_func=lambda each: titles.get(each, each),
        accept_new_options=True,
        help=_FIELD_HELP,
        **url.bound(key, field, options=options, resets=[values_key]),
    )
    if field == NO_AXIS:
        return {}
    values = url.text(values_key, 200) or suggested.get(field, "")
    st.text_input(
        f"Values of {as_is(titles.get(field, field).lower())}",
        help="Separated by commas. `1-4` is a range, and `[color,shape]` is one value.",
        **url.bound(values_key, values),
    )
    return {field: values}

"""The controls that turn a preset into a study of one's own."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

import streamlit as st

from critperiod.spec.arm import MAX_STEPS
from critperiod.spec.design import DesignChoices, blocks_of, default_choices, default_onsets, design
from critperiod.spec.files import load_spec, parse_spec, preset_names
from critperiod.spec.ineffective import NO_FOILS
from critperiod.spec.overrides import with_fields
from critperiod.spec.study import StudySpec
from critperiod.spec.vocabulary import CONJUNCTIONS, Foil
from critperiod.store.catalog import find_by_content
from critperiod.store.sweeps import CELL_SIGN
from critperiod.store.writer import manifest_for
from critperiod.ui.server.hosting import folder_named, is_hosted
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.loading import load_study
from critperiod.ui.shared.terms import FOIL_HELP, FOIL_NAMES, define
from critperiod.ui.train.cells import design_of_cell

USER_FILE = "file"
DEVICES = {"cpu": "CPU", "cuda": "CUDA GPU", "auto": "GPU if there is one"}

_FIRST_PRESET = "classroom"
_AXIS_KEYS = ("vary", "vary_values", "also", "also_values")  # a sweep's, which may name a phase
_LENGTHS = range(1, MAX_STEPS + 1)
_LENGTHS_OR_NONE = range(MAX_STEPS + 1)
_SCHEDULES = {"constant": "Constant", "cosine": "Cosine"}
_RATES = (0.0001, 0.0003, 0.001, 0.002, 0.003, 0.01, 0.03, 0.1, 1.0)


def pick_design() -> StudySpec | None:
    """Shows the design's controls in the sidebar, and returns the spec that they describe.

    Returns None while a TOML file is awaited. A design is refused only after all controls are
    drawn, so that the visitor can correct it.
    """
    sources = {name: name for name in preset_names()} | {USER_FILE: "your design file"}
    # A link can also name a cell of a sweep, such as a design from the lesson.
    linked = chosen_preset()
    is_cell = CELL_SIGN in linked and folder_named(linked)
    cell = cached(design_of_cell, load_study(linked)) if is_cell else None
    if cell:
        sources[linked] = cell.title
    with st.sidebar:
        source = url.select(
            "Start from",
            "preset",
            sources,
            _FIRST_PRESET,
            resets=[*DesignChoices.model_fields, *_AXIS_KEYS],
        )
        if source == USER_FILE:
            file = st.file_uploader("Design (spec)", "toml", max_upload_size=1)
        else:
            preset = cell or load_spec(source)
            choices = _pick_choices(preset)
        with st.expander("Seeds, device and name"):
            hint = "Each seed trains every twin once."
            seeds = url.typed("Seeds", "seeds", placeholder="such as 0-11", help=hint)
            url.select("Device", "device", DEVICES)
            hint = "Lower-case letters, digits, - and _."
            name = url.typed("Name", "save_as", placeholder="automatic", help=hint)
    if source != USER_FILE:
        spec = design(preset, DesignChoices.parse(choices))
        if spec != preset and not (name or is_hosted()):
            name = (
                find_by_content(spec.name, lambda folder: manifest_for(folder, spec).stacks) or ""
            )
    elif file:
        spec = parse_spec(file.getvalue(), file.name)
    else:
        return None
    return with_fields(spec, {"name": name or spec.name, "seeds": seeds or spec.seeds})


def chosen_preset() -> str:
    """Returns the name of the preset that the design starts from."""
    return url.read("preset", _FIRST_PRESET)


def chosen_device() -> str:
    """Returns the device to train on."""
    return url.chosen("device", list(DEVICES))


def _pick_choices(preset: StudySpec) -> dict[str, Any]:
    """Shows the controls that apply to this preset, and returns the fields of `DesignChoices`."""
    defaults = default_choices(preset)
    picked = defaults.model_dump()
    with st.expander("Phases of training"):
        picked |= _pick_curriculum(preset, defaults)
    if preset.parent:
        st.caption(
            f"It builds on {preset.parent.study}, and keeps that study's scenes and models. To "
            "change its rates or examples, save the design as a file and edit that."
        )
        return picked
    with st.expander("Data"):
        hint = "Color and shape pairings that relational training never shows."
        pairings = {name: name for name in CONJUNCTIONS}
        picked["held_out"] = _pick_several(
            "Held out", "held_out", pairings, defaults.held_out, hint
        )
        foils = {foil: FOIL_NAMES[foil] for foil in get_args(Foil)}
        if not preset.task.talks:
            picked["foils"] = _pick_several(
                "Training foils", "foils", foils, defaults.foils, FOIL_HELP
            )
        elif url.read("foils"):
            url.reject("foils", f"{NO_FOILS.capitalize()}.")
        blocks = blocks_of(preset)
        if blocks and all(stream.view.shows_color for stream in preset.streams.values()):
            names = {which: f"Gray {phase.name} block" for which, phase in blocks._asdict().items()}
            hint = "Shows one block in grayscale. Color swaps cannot be learned there."
            picked["deprived"] = url.select(
                "Deprivation", "deprived", {"none": "None"} | names, help=hint
            )
    with st.expander("Learning rate"):
        rates = sorted({*_RATES, defaults.rate})
        picked["rate"] = url.select("Rate", "rate", rates, defaults.rate)
        hint = "Cosine lowers the rate to 0 at the last step."
        picked["schedule"] = url.segments(
            "Schedule", "schedule", _SCHEDULES, defaults.schedule, help=hint
        )
    with st.expander("Model"):
        picked |= _pick_model(preset, defaults)
    return picked


def _pick_curriculum(preset: StudySpec, defaults: DesignChoices) -> dict[str, Any]:
    def length(label: str, key: str, options: range = _LENGTHS, **keywords: Any) -> int:
        return url.number(label, key, options, getattr(defaults, key), step=50, **keywords)

    blocks = blocks_of(preset)
    if blocks is None:
        return {"block": length("Steps", "block")}
    lengths = {
        which: length(f"{phase.name.capitalize()} block, steps", which)
        for which, phase in blocks._asdict().items()
    }
    lengths["tail"] = length("Tail", "tail", help=define("tail"))
    hint = define("extension", "verdict")
    lengths["extension"] = length("Extension", "extension", _LENGTHS_OR_NONE, help=hint)
    onsets = url.typed(
        "When the block starts (onsets)",
        "onsets",
        placeholder=",".join(map(str, default_onsets(preset, blocks, lengths["other"]))),
        help=f"Steps before the {blocks.block.name} block starts: one number for each twin. Add "
        "`never` for a twin without that block.",
    )
    return {**lengths, "onsets": onsets}


def _pick_model(preset: StudySpec, defaults: DesignChoices) -> dict[str, Any]:
    picked: dict[str, Any] = {
        "layers": url.number("Layers", "layers", range(1, 9), defaults.layers),
        "image_layers": url.number(
            "Image encoder layers", "image_layers", range(5), defaults.image_layers
        ),
        "width": url.select(
            "Width", "width", [8, 16, 24, 32, 48, 64, 96, 128, 192], defaults.width
        ),
        "heads": url.select("Attention heads", "heads", [1, 2, 4, 8], defaults.heads),
        "mlp": url.select("MLP width", "mlp", [16, 32, 64, 128, 256, 512], defaults.mlp),
        "two_way": url.toggle(
            "Two-way attention",
            "two_way",
            defaults.two_way,
            help="In each layer, the picture's cells also read the words.",
        ),
    }
    if not any("catt" in arm.model for arm in preset.arms.values()):  # else the arms decide
        picked["catt"] = url.toggle(
            "Causal attention",
            "catt",
            defaults.catt,
            help="CATT: a second branch that attends to the training set. It doubles the time.",
        )
    return picked


def _pick_several(
    label: str, key: str, options: Mapping[str, str], default: Sequence[str], hint: str
) -> list[str]:
    """Picks several options. They come in menu order, so the same choice is the same study."""
    listed = url.several(key, [*options, "none"])
    value = [option for option in options if option in listed]
    if not value and listed != ["none"]:
        value = list(default)
    binding = url.bound(key, value, lambda chosen: ",".join(chosen) or "none")
    st.multiselect(label, list(options), format_func=options.__getitem__, help=hint, **binding)
    return value

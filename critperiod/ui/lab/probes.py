"""The view of what a model sees, knows and uses: stored, or measured afresh."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from critperiod import probe
from critperiod.findings.probes import Colors, Probes
from critperiod.spec.vocabulary import Family, Split
from critperiod.store.study import Checkpoint, Study
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import (
    cached_parts,
    lead_with,
    show_details,
    show_figure,
    show_finding,
)
from critperiod.ui.shared.loading import load_lab
from critperiod.ui.shared.page import say
from critperiod.ui.shared.pickers import (
    contrast_with_weights,
    more_settings,
    pick_pair,
    pick_set,
    pick_shared_moment,
    pick_step,
    require_weights,
    shared_moments,
)
from critperiod.ui.shared.study_menu import Requirement
from critperiod.ui.shared.turns import model_turn

PROBED = Requirement(
    "probes or stored weights", lambda study: study.checkpoints or len(study.probes)
)
STORED_PROBES = Requirement("stored probes", lambda study: study.spec.probes and study.checkpoints)
MAX_FRESH = 60  # checkpoints, at about half a second each
SCOPES = {
    "stored": "Already probed",
    "one": "This seed and step",
    "seeds": "Every seed",
    "steps": "Every step",
}
_HINT = "A fresh probe takes about half a second. A spec's `probes` stores them all."
OBJECTS = {"both": "Both", "1": "Left or upper", "2": "Right or lower"}


def show_probes(study: Study) -> None:
    """Shows what each layer of two twins sees, knows and uses."""
    spec = study.spec
    with st.sidebar:
        arms = pick_pair(spec, contrast_with_weights(study) if study.probes.empty else ())
        moment = st.container()
        settings = more_settings()
    with settings:
        split, foil = pick_set(spec)
        probed_object = url.select("Object that the probes read", "object", OBJECTS)
    has_stored = (split, foil) == (spec.primary.split, spec.primary.foil) and not study.probes.empty
    if not has_stored:
        require_weights(study)
    has_weights = bool(shared_moments(study, arms))
    scopes = {
        key: label
        for key, label in SCOPES.items()
        if (has_stored if key == "stored" else has_weights)
    }
    if not scopes:
        scopes = {"one": SCOPES["one"]}  # its pickers then say which weights are missing
    scope = url.select("Probe", "scope", scopes, widget=settings.selectbox, help=_HINT)
    if scope == "stored":
        with moment:
            step = pick_step(study, sorted(study.probes["step"].unique().tolist()))
        wanted = None
    else:
        with moment:
            seed, step = pick_shared_moment(study, arms)
        wanted = _pick_fresh(study, arms, seed, step, scope)
        _probe_with_progress(study, wanted, split, foil)

    finding = cached(_finding, study, wanted, arms, step, (split, foil), probed_object)
    lead_with(finding.sentence, *finding.notes)
    last_layer, by_layer = cached_parts(finding.figures)
    show_figure(*last_layer)
    lacks_new_readout = not spec.task.talks and finding.probes["refit_readout"].isna().all()
    if lacks_new_readout and has_weights and not wanted:
        st.button("Try a new read-out, on one seed", on_click=url.write, kwargs={"scope": "one"})
    st.subheader("Layer by layer", anchor=False)
    say(
        "A model **sees** the colors and shapes that a probe can read from a layer. It **knows** "
        "whatever lets a probe tell true captions from foils. One probe reads the layer word by "
        "word; another, like the model's own read-out, gets only the average of the words. The "
        "model **uses** what that read-out makes of the layer."
    )
    show_figure(*by_layer)
    show_details(finding)
    if finding.probes["step"].nunique() > 2:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.subheader("Over time", anchor=False, width="content")
            layers = range(finding.probes["layer"].max() + 1)
            names = {layer: f"Layer {layer}" for layer in layers}
            layer = url.segments("Layer", "layer", names, layers[-1], label_visibility="collapsed")
        show_figure(*cached(finding.figure, "step", layer))
    if colors := cached(_colors, study, wanted, step):
        st.subheader(colors.title, anchor=False)
        show_finding(colors)


def _pick_fresh(
    study: Study, arms: Sequence[str], seed: int, step: int, scope: str
) -> tuple[Checkpoint, ...]:
    """Returns the checkpoints to probe for a scope, with the untrained ones as baselines.

    Twins of one shape start alike, so one untrained model serves both.
    """
    spec = study.spec
    moments = {(each.seed, each.step) for each in shared_moments(study, arms)}
    chosen = sorted(
        (s, at)
        for s, at in moments
        if (s == seed or scope == "seeds") and (at == step or scope == "steps")
    )
    most = MAX_FRESH // len(arms)
    if len(chosen) > most:
        st.caption(f"Of {len(chosen)} moments, the {most} nearest are probed. {_HINT}")
        chosen = sorted(chosen, key=lambda each: (abs(each[0] - seed), abs(each[1] - step)))[:most]
    alike = len({spec.model_of(arm) for arm in arms}) == 1
    starts = {Checkpoint(arm, s, 0) for arm in (arms[:1] if alike else arms) for s, _ in chosen}
    return tuple(sorted({*starts, *(Checkpoint(arm, *each) for arm in arms for each in chosen)}))


@model_turn()
def _probe(study: Study, checkpoint: Checkpoint, split: Split, foil: Family) -> pd.DataFrame:
    return probe.every_seed.fresh_probes(study, checkpoint, split, foil)


def _probe_with_progress(
    study: Study, wanted: Sequence[Checkpoint], split: Split, foil: Family
) -> None:
    bar = st.empty()
    for done, checkpoint in enumerate(wanted):
        bar.progress(done / len(wanted), f"Probing {checkpoint}")
        cached(_probe, study, checkpoint, split, foil)
    bar.empty()


def _finding(
    study: Study,
    wanted: Sequence[Checkpoint] | None,
    arms: Sequence[str],
    step: int,
    probed_set: tuple[Split, Family],
    probed_object: str,
) -> Probes:
    """Returns the finding on the `wanted` checkpoints, or without those on the stored probes."""
    fresh = (cached(_probe, study, checkpoint, *probed_set) for checkpoint in wanted or ())
    rows = pd.concat(fresh) if wanted else study.probes
    return Probes(
        study,
        rows,
        arms,
        step,
        probed_set,
        (1, 2) if probed_object == "both" else (int(probed_object),),
    )


def _colors(study: Study, wanted: Sequence[Checkpoint] | None, step: int) -> Colors | None:
    """Returns the finding on pairs of colors, for the same models as the probes."""
    if not wanted:
        return Colors(study, study.colors, step) if step in set(study.colors["step"]) else None
    primary = study.spec.primary
    tables = []
    for each in (each for each in wanted if each.step == step):
        model = load_lab(study, each, primary.split, primary.foil).model
        with model_turn():
            pairs = probe.linear.color_pairs(model, study.spec.world)
        tables.append(pairs.assign(**each._asdict()))
    return Colors(study, pd.concat(tables), step)

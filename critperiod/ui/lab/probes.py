"""What a model sees, knows and uses: a study's stored probes, or fresh ones of its weights."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from critperiod.analysis.inside import last_layer, probe_values, with_baselines
from critperiod.findings.comparison import Comparison, Headline
from critperiod.findings.figures import Figure
from critperiod.findings.inside import PROBE_NOTE, describe_shortfall, probe_rows, refit_caveat
from critperiod.findings.inside_figures import color_figure, probe_figure
from critperiod.findings.inside_headlines import probe_headline
from critperiod.findings.markdown import table as markdown_table
from critperiod.findings.provenance import BANDS
from critperiod.spec.contents import Family, Split
from critperiod.store.study import Checkpoint, Study
from critperiod.ui import url
from critperiod.ui.figures import show_figure
from critperiod.ui.finding import intervals, lead_with
from critperiod.ui.loading import PASS_LIMIT, cached, load_lab, use_one_thread
from critperiod.ui.page import say
from critperiod.ui.pickers import (
    pick_contrast,
    pick_set,
    pick_shared_moment,
    pick_step,
    require_weights,
    shared_moments,
)
from critperiod.ui.shelf import Need

PROBED = Need("probes or stored weights", lambda study: study.checkpoints or len(study.probes))
MAX_FRESH = 60  # checkpoints, at about half a second each
OBJECTS = {"both": "Both", "1": "Left or upper", "2": "Right or lower"}


def show_probes(study: Study) -> None:
    spec = study.spec
    with st.sidebar:
        arms = pick_contrast(spec) or tuple(spec.arms)[:2]
        moment = st.container()
        split, foil = pick_set(spec)
        which = url.select("Object that the probes read", "object", OBJECTS)
    if (split, foil) == (spec.primary.split, spec.primary.foil) and not study.probes.empty:
        with moment:
            step = pick_step(study, sorted(study.probes["step"].unique().tolist()))
        seed, wanted = study.seeds[0], None
    else:
        require_weights(study)
        with moment:
            seed, step = pick_shared_moment(study, arms)
        wanted = _pick_fresh(study, arms, seed, step)
        _compute(study, wanted, split, foil)

    table = study, wanted, split, foil
    probes = cached(_probes, *table)
    lead_with(cached(_headline, table, arms, step))
    show_figure(*cached(_figure, table, which, "layer", step))
    say(
        "A model **sees** what a probe can read from a layer. It **knows** what a refitted "
        "read-out of that layer can tell: true captions from foils. It **uses** what its own "
        f"read-out makes of the layer.{refit_caveat(study)}"
    )
    with intervals():
        if len(arms) == 2:
            st.markdown(cached(_finding, table, arms, step))
        st.markdown(cached(_last_layer_table, table, step))
        st.caption(f"The last layer. {BANDS} {PROBE_NOTE}")
    if probes["step"].nunique() > 2:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.subheader("Over time", anchor=False, width="content")
            layers = range(probes["layer"].max() + 1)
            names = {layer: f"Layer {layer}" for layer in layers}
            layer = url.segments("Layer", "layer", names, layers[-1], label_visibility="collapsed")
        show_figure(*cached(_figure, table, which, "step", layer))
    if not (colors := cached(_colors, study, arms, seed, step)).empty:
        st.subheader("Which colors does it tell apart?", anchor=False)
        show_figure(*color_figure(study, colors))


def _pick_fresh(study: Study, arms: Sequence[str], seed: int, step: int) -> tuple[Checkpoint, ...]:
    """Twins start alike, so one untrained model serves both."""
    spec, moments = study.spec, {each[1:] for each in shared_moments(study, arms)}
    scopes = {
        "one": ("This moment", {(seed, step)}),
        "seeds": ("Every seed", {(s, at) for s, at in moments if at == step}),
        "steps": ("Every step", {(s, at) for s, at in moments if s == seed}),
    }
    with st.sidebar:
        labels = {key: label for key, (label, _) in scopes.items()}
        hint = "Each checkpoint takes about half a second. A spec's `probes` stores them all."
        chosen = sorted(scopes[url.select("Probe", "scope", labels, help=hint)][1])
    if len(chosen) > (most := MAX_FRESH // len(arms)):
        st.caption(f"Of {len(chosen)} moments, the {most} nearest are probed. {hint}")
        chosen = sorted(chosen, key=lambda each: (abs(each[0] - seed), abs(each[1] - step)))[:most]
    alike = len({spec.model_of(arm) for arm in arms}) == 1
    starts = {Checkpoint(arm, s, 0) for arm in (arms[:1] if alike else arms) for s, _ in chosen}
    return tuple(sorted({*starts, *(Checkpoint(arm, *each) for arm in arms for each in chosen)}))


def _compute(study: Study, wanted: Sequence[Checkpoint], split: Split, foil: Family) -> None:
    bar = st.empty()
    for done, checkpoint in enumerate(wanted):
        bar.progress(done / len(wanted), f"Probing {checkpoint}")
        cached(_fresh, study, checkpoint, split, foil)
    bar.empty()


def _fresh(study: Study, checkpoint: Checkpoint, split: Split, foil: Family) -> pd.DataFrame:
    from critperiod.probe.every_seed import fresh_probes  # only now: torch loads slowly

    use_one_thread()
    with PASS_LIMIT:
        return fresh_probes(study, checkpoint, split, foil)


# A study, the checkpoints to probe or None for its stored probes, and the set.
Table = tuple[Study, Sequence[Checkpoint] | None, Split, Family]


def _probes(
    study: Study, wanted: Sequence[Checkpoint] | None, split: Split, foil: Family
) -> pd.DataFrame:
    if wanted is None:
        return study.probes
    return pd.concat(cached(_fresh, study, checkpoint, split, foil) for checkpoint in wanted)


def _headline(table: Table, arms: tuple[str, ...], step: int) -> Headline:
    study, _, split, foil = table
    sentence = probe_headline(cached(_probes, *table), arms, step, foil)
    if len(arms) < 2:
        return Headline(sentence)
    compared = Comparison(study, (arms[0], arms[1]), "text", split, foil)
    return Headline(sentence, tuple(compared.other_sides(step)))


def _last_layer_table(table: Table, step: int) -> str:
    values = last_layer(probe_values(cached(_probes, *table)))
    means = with_baselines(values, values[values["step"] == step])
    return markdown_table(probe_rows(means, "step"))


def _finding(table: Table, arms: tuple[str, str], step: int) -> str:
    return describe_shortfall(cached(_probes, *table), arms, step)


def _figure(table: Table, which: str, over: str, at: int) -> Figure:
    study, _, split, foil = table
    values = probe_values(cached(_probes, *table), (1, 2) if which == "both" else (int(which),))
    shown = values[values["step" if over == "layer" else "layer"] == at]
    seeds = sorted(shown["seed"].unique())
    return probe_figure(study, with_baselines(values, shown), seeds, over, split, foil)


def _colors(study: Study, arms: Sequence[str], seed: int, step: int) -> pd.DataFrame:
    """Those of all seeds if they are stored, else of one seed if it has weights."""
    stored, have = study.colors[study.colors["step"] == step], {*study.checkpoints}
    wanted = [Checkpoint(arm, seed, step) for arm in arms]
    if not stored.empty or not have.issuperset(wanted):
        return stored
    from critperiod.probe.linear import color_pairs

    primary, tables = study.spec.primary, []
    for each in wanted:
        model = load_lab(study, each, primary.split, primary.foil).model
        with PASS_LIMIT:
            tables.append(color_pairs(model, study.spec.world).assign(**each._asdict()))
    return pd.concat(tables)

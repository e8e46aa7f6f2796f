"""The Markdown report with its figures, written into a folder."""

from pathlib import Path

from critperiod.charts.export import to_svg
from critperiod.findings import figures
from critperiod.findings.figures import Figure
from critperiod.findings.inside_figures import (
    color_figure,
    likeness_figure,
    stored_probe_figure,
    transplant_figure,
)
from critperiod.findings.markdown import markdown
from critperiod.findings.talking import accuracy_figure
from critperiod.store.atomic import write_atomically
from critperiod.store.study import Study


def write_report(study: Study, folder: Path) -> Path:
    drawn = _figures(study) if study.runs else {}

    def embed(section: str) -> str:
        if section not in drawn:
            return ""
        chart, _, name, caption = drawn[section]
        write_atomically(folder / f"{name}.svg", to_svg(chart, caption).encode())
        return f"![{name}]({name}.svg)"

    path = folder / "report.md"
    write_atomically(path, f"{markdown(study, embed)}\n".encode())
    return path


def _figures(study: Study) -> dict[str, Figure]:
    spec, primary = study.spec, study.spec.primary
    drawn = {
        "trajectories": figures.trajectory_figure(
            study, primary.metric, primary.split, primary.foil
        ),
        "fisher": figures.layer_figure(study, "fisher"),
        "published": figures.published_figure(),
    }
    if spec.contrasts:
        drawn["contrasts"] = figures.contrast_figure([study], primary.metric)
    if spec.talks and primary.metric != "exact":
        drawn["accuracy"] = accuracy_figure(study, primary.split, primary.foil)
    if spec.onset_of:
        drawn["onset"] = figures.onset_figure(study, primary.metric)
    for index, result in enumerate(study.causal_results):
        drawn[f"causal-{index}"] = figures.causal_figure(study, index)
        if result.transplants:
            drawn[f"transplants-{index}"] = transplant_figure(study, result, result.transplants)
    if not study.probes.empty:
        drawn["probes"], colors = stored_probe_figure(study), study.colors
        if not colors.empty:
            drawn["colors"] = color_figure(study, colors[colors["step"] == colors["step"].max()])
    if study.likeness:
        drawn["likeness"] = likeness_figure(study, study.likeness, spec.contrasts[0])
    return drawn

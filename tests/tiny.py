"""Variants of the presets, and one that trains in a moment."""

from critperiod.spec.files import load_spec
from critperiod.spec.study import StudySpec


def variant(preset="paper", **changes):
    """A preset with fields replaced: `arms__late__phases__0__steps=10` names one by its path."""
    fields = load_spec(preset).model_dump(mode="json")
    for path, value in changes.items():
        *parents, last = (int(key) if key.isdigit() else key for key in path.split("__"))
        place = fields
        for key in parents:
            place = place[key]
        place[last] = value
    return StudySpec.parse(fields)


def tiny_spec(**changes):
    """The paper's design with two updates in each phase, and a model of two narrow layers."""
    small = {f"arms__{arm}__phases__{i}__steps": 2 for arm in ("early", "late") for i in range(4)}
    small |= {
        "name": "tiny",
        "readings": {"blocks": 4, "tail": 6, "extension": 8},
        "model": {"width": 8, "layers": 2, "heads": 2, "mlp": 8},
        "evaluation": {"groups": 8, "curve_groups": 4, "every": 3},
    }
    return variant(**small | changes)


def graph_spec(**changes):
    """That design for two-way CATT answerers, in scenes of four objects."""
    model = {"width": 8, "layers": 2, "heads": 2, "mlp": 8, "two_way": True}
    model["catt"] = {"dictionary": 4}
    fields = {"task": "answer", "world__objects": 4, "model": model, "causal_tests": []}
    return tiny_spec(**fields | changes)

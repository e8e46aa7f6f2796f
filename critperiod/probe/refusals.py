"""Edits that a model cannot take, and donors that do not fit it."""

from critperiod.errors import CritperiodError
from critperiod.model.model import Model
from critperiod.spec.edit import Edit
from critperiod.store.study import Checkpoint


def check_edit(edit: Edit, checkpoint: Checkpoint, model: Model) -> None:
    _check_site(edit, checkpoint, model)
    if edit.heads and edit.part == "mlp":
        raise CritperiodError("an MLP has no heads")
    if edit.heads and max(edit.heads) not in model.heads:
        raise CritperiodError(f"no head {max(edit.heads)}, only 0 to {model.heads[-1]}")


def check_donor(edit: Edit, checkpoint: Checkpoint, donor: Model, recipient: Model) -> None:
    theirs, ours = (f"width {m.width} with {len(m.heads)} heads" for m in (donor, recipient))
    if edit.source != "aligned" and theirs != ours:
        raise CritperiodError(
            f"the donor ({checkpoint}) has {theirs}, but this model has {ours}; only the aligned "
            "source can bridge that"
        )
    _check_site(edit, checkpoint, donor)


def _check_site(edit: Edit, checkpoint: Checkpoint, model: Model) -> None:
    if edit.layer not in model.layers:
        raise CritperiodError(
            f"{checkpoint} has no layer {edit.layer}, only 0 to {model.layers[-1]}"
        )
    if edit.site not in model.sites:
        raise CritperiodError(f"{checkpoint} has no {edit.stream} branch; CATT has")

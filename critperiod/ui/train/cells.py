"""A cell of a sweep as the design that Train starts from."""

from critperiod.analysis.notation import listed
from critperiod.lesson.designer.designs import SWEEP, designs
from critperiod.spec.overrides import with_fields
from critperiod.spec.study import StudySpec
from critperiod.spec.sweep import field_title
from critperiod.spec.typed import format_value
from critperiod.store.catalog import SHIPPED
from critperiod.store.study import Study
from critperiod.store.sweeps import is_sweep, read_index


def design_of_cell(study: Study) -> StudySpec:
    """Returns a cell's spec with a title and a description in words, in place of its raw values.

    A design of the lesson keeps the number and the words that it has there.
    """
    folder = study.folder.resolve()
    if not is_sweep(folder.parent):  # a copy that has kept a cell's name
        return study.spec
    sweep = read_index(folder.parent).spec
    values = {cell.name: cell.values for cell in sweep.cells()}.get(folder.name)
    if values is None:  # a study that was put into the sweep's folder
        return study.spec
    if folder.parent == (SHIPPED / SWEEP).resolve():
        design = next(each for each in designs() if each.cell == folder.name)
        title, description = f"Design {design.number} of the lesson", design.description
    else:
        settings = (f"{field_title(f)} set to {format_value(v)}" for f, v in values.items())
        title = f"One setting of the sweep {sweep.study.name}"
        description = f"This study has {listed(settings)}."
    return with_fields(study.spec, {"title": title, "description": description[:1000]})

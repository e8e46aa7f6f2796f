"""Groups as files for another model, laid out as Winoground is."""

import io
import json
import zipfile
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from critperiod.foils.families.sets import GroupSet, key_of
from critperiod.foils.pairs.images import ImageFiles
from critperiod.foils.pairs.reading import read_pairs
from critperiod.foils.pairs.scoring import PairsWithImages, join_images
from critperiod.foils.scores.reading import GroupScores
from critperiod.spec.study import Evaluation
from critperiod.store.files import check_folder_name
from critperiod.store.outputs import write_folder
from critperiod.world.render import paste

METADATA = "examples.jsonl"  # a line for each group, with its captions and its images' names
TEMPLATE = "scores-template.csv"  # a row for each group, for a user to fill in


def group_files(group_set: GroupSet, count: int, size: int) -> Iterator[tuple[str, bytes]]:
    """Yields the name and content of each file of an export.

    The images are the model's own pixels, enlarged to `size` without smoothing.
    """
    groups = group_set.groups(count)
    set_name = group_set.name
    records = []
    shared_fields = {
        "tag": f"{group_set.split} {group_set.family}",
        "valid_by": groups.valid_by,
        "set": set_name,
    }
    for index, images in enumerate(paste(groups.tiles())):
        record: dict[str, object] = {"id": index}
        for side, caption in enumerate(groups.captions(index)):
            name = f"ex_{index}_img_{side}"
            file = io.BytesIO()
            image = Image.fromarray(images[side]).resize((size, size), Image.Resampling.NEAREST)
            image.save(file, "PNG")
            yield f"images/{name}.png", file.getvalue()
            record |= {f"image_{side}": name, f"caption_{side}": str(caption)}
        records.append(json.dumps(record | shared_fields | {"key": key_of(set_name, index)}) + "\n")
    blanks = (f"{key_of(set_name, index)},,,,\n" for index in range(count))
    yield TEMPLATE, "".join(["id,c0_i0,c0_i1,c1_i0,c1_i1\n", *blanks]).encode()
    yield METADATA, "".join(records).encode()


def exported_pairs(group_set: GroupSet, count: int, size: int) -> PairsWithImages:
    """Returns an export as the pairs that reading it would give, and writes no file."""
    files = dict(group_files(group_set, count, size))
    return join_images(read_pairs(files[METADATA], METADATA), ImageFiles(files.items()))


def describe_unscored(scored: GroupScores, exported: int | None) -> list[str]:
    """Returns a note if some groups of an export have no score, as when a run was cut short.

    `exported` is the export's number of groups, if that is known.
    """
    numbers = {int(key) for key in scored.ids if len(key) < 9}
    usual = Evaluation().groups
    at_least = 1 + max(numbers, default=0)
    count = max(exported or usual, at_least)
    if len(numbers) == count:
        return []
    doubt = ", if the export had its usual size" if not exported and at_least < usual else ""
    first = next(number for number in range(count) if number not in numbers)
    return [
        f"Unscored: {count - len(numbers):,} of {count:,} puzzles{doubt}. The first is id {first}."
    ]


def zip_groups(group_set: GroupSet, count: int, size: int) -> bytes:
    """Returns an export as a ZIP file."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in group_files(group_set, count, size):
            archive.writestr(name, data)
    return file.getvalue()


def write_groups(
    group_set: GroupSet, count: int, size: int, folder: Path, overwrite: bool = False
) -> None:
    """Writes an export into a folder."""
    check_folder_name(folder.name, "the folder")
    files = ((Path(name), data) for name, data in group_files(group_set, count, size))
    write_folder(folder, files, overwrite)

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

METADATA, TEMPLATE = "examples.jsonl", "scores-template.csv"


def group_files(chosen: GroupSet, count: int, size: int) -> Iterator[tuple[str, bytes]]:
    """Names and contents. Images are the model's own pixels, enlarged without smoothing."""
    groups, set_name, records = chosen.groups(count), chosen.name, []
    about = {"tag": f"{chosen.split} {chosen.family}", "valid_by": groups.valid_by, "set": set_name}
    for index, images in enumerate(paste(groups.tiles())):
        record: dict[str, object] = {"id": index}
        for side, caption in enumerate(groups.captions(index)):
            name, file = f"ex_{index}_img_{side}", io.BytesIO()
            image = Image.fromarray(images[side]).resize((size, size), Image.Resampling.NEAREST)
            image.save(file, "PNG")
            yield f"images/{name}.png", file.getvalue()
            record |= {f"image_{side}": name, f"caption_{side}": str(caption)}
        records.append(json.dumps(record | about | {"key": key_of(set_name, index)}) + "\n")
    blanks = (f"{key_of(set_name, index)},,,,\n" for index in range(count))
    yield TEMPLATE, "".join(["id,c0_i0,c0_i1,c1_i0,c1_i1\n", *blanks]).encode()
    yield METADATA, "".join(records).encode()


def exported_pairs(chosen: GroupSet, count: int, size: int) -> PairsWithImages:
    """An export as it would be read, with no file written."""
    files = dict(group_files(chosen, count, size))
    return join_images(read_pairs(files[METADATA], METADATA), ImageFiles(files.items()))


def describe_unscored(scored: GroupScores, exported: int | None) -> list[str]:
    """How many groups of an export have no score, as when a run was cut short."""
    numbers = {int(key) for key in scored.ids if len(key) < 9}
    usual, seen = Evaluation().groups, 1 + max(numbers, default=0)
    count = max(exported or usual, seen)
    if len(numbers) == count:
        return []
    doubt = ", if the export had its usual size" if not exported and seen < usual else ""
    first = next(number for number in range(count) if number not in numbers)
    return [
        f"Unscored: {count - len(numbers):,} of {count:,} groups{doubt}. The first is id {first}."
    ]


def zip_groups(chosen: GroupSet, count: int, size: int) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in group_files(chosen, count, size):
            archive.writestr(name, data)
    return file.getvalue()


def write_groups(
    chosen: GroupSet, count: int, size: int, folder: Path, overwrite: bool = False
) -> None:
    check_folder_name(folder.name, "the folder")
    files = ((Path(name), data) for name, data in group_files(chosen, count, size))
    write_folder(folder, files, overwrite)

"""Groups as files for another model, laid out as Winoground is."""

import io
import json
import zipfile
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from critperiod.errors import CritperiodError
from critperiod.store.access import attempt_to
from critperiod.store.atomic import write_atomically
from critperiod.store.names import check_folder_name
from critperiod.world.groups import Groups
from critperiod.world.render import paste

METADATA = "examples.jsonl"


def group_files(groups: Groups, size: int, tag: str) -> Iterator[tuple[str, bytes]]:
    """Names and contents. Images are the model's own pixels, enlarged without smoothing."""
    records = []
    for index, images in enumerate(paste(groups.tiles())):
        record: dict[str, object] = {"id": index}
        for side, caption in enumerate(groups.captions(index)):
            name, file = f"ex_{index}_img_{side}", io.BytesIO()
            image = Image.fromarray(images[side]).resize((size, size), Image.Resampling.NEAREST)
            image.save(file, "PNG")
            yield f"images/{name}.png", file.getvalue()
            record |= {f"image_{side}": name, f"caption_{side}": str(caption)}
        records.append(json.dumps(record | {"tag": tag, "valid_by": groups.valid_by}) + "\n")
    yield METADATA, "".join(records).encode()  # last, so that an unfinished folder lacks it


def zip_groups(groups: Groups, size: int, tag: str) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in group_files(groups, size, tag):
            archive.writestr(name, data)
    return file.getvalue()


def write_groups(groups: Groups, size: int, tag: str, folder: Path) -> None:
    check_folder_name(folder.name, "the folder")
    with attempt_to(f"write to {folder}"):
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise CritperiodError(f"{folder} already exists; name a new or empty folder")
    for name, data in group_files(groups, size, tag):
        write_atomically(folder / name, data)

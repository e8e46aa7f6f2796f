import io
import json
import re
import zipfile

import numpy as np
import pandas as pd
import pillow_heif
import pytest
from PIL import Image

from critperiod.errors import CritperiodError
from critperiod.foils.layouts import FoilChoices
from critperiod.foils.pairs.images import ImageFiles
from critperiod.foils.pairs.reading import read_pairs
from critperiod.foils.pairs.scoring import join_images


def saved(image, kind="PNG"):
    file = io.BytesIO()
    image.save(file, kind)
    return file.getvalue()


def picture(color, size=(40, 20), kind="PNG"):
    return saved(Image.new("RGB", size, color), kind)


def opened(data):
    return ImageFiles([("a.png", data)]).join(["a.png"]).open("a.png")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("x/cats/2.jpg x/dogs/2.jpg", {"dogs/2.jpg": "x/dogs/2.jpg", "2.jpg": None}),
        ("cats/2.jpg dogs/1.jpg", {"dogs/2.jpg": None}),
        ("cats/2.jpg", {"cats/2.jpg": "cats/2.jpg", "dogs/2.jpg": None}),
        ("cats/2.jpg", {"cats/1.jpg": None, "dogs/2.jpg": None}),
        ("2.jpg", {"cats/2.jpg": None, "dogs/2.jpg": None}),
        ("a/x/2.jpg", {"a/x/2.jpg": "a/x/2.jpg", "b/x/2.jpg": None}),
        ("2.jpg old/2.jpg", {"./2.jpg": "2.jpg"}),
        ("deep/Red.PNG", {"C:\\data\\deep\\red.png": "deep/Red.PNG"}),
        ("deep/Red.PNG", {"red": "deep/Red.PNG", "data/red.png": None}),
        ("train/1.jpg", {"val/1.jpg": None}),
        ("train/cats/1.jpg", {"val/cats/1.jpg": None}),
        ("old/2.jpg", {"old/2.jpg": "old/2.jpg", "2.jpg": None}),
        ("2.jpg", {"cats/2.jpg": "2.jpg"}),
        ("cafe\u0301.png __MACOSX/cafe\u0301.png", {"café.png": "cafe\u0301.png"}),
        ("notes.txt", {"notes.txt": None, "": None}),
    ],
)
def test_paths_match_before_file_names(files, expected):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        for path in files.split():
            members.writestr(path, path)
    images = ImageFiles([("all.zip", archive.getvalue())]).join(expected)
    found = {n: None if n in images.missing else images.read(n).decode() for n in expected}
    assert found == expected


def test_a_row_without_a_name_says_so():
    missing = ImageFiles([("a.png", b"")]).join(["a.png", ""]).missing
    assert missing == {"": "Its row leaves a picture's name blank."}


def test_a_folder_gives_only_the_images_inside_it(tmp_path):
    (tmp_path / "in").mkdir()
    for path in ("in/a.png", "b.png"):
        (tmp_path / path).write_bytes(picture("red"))
    folder = ImageFiles.in_folder(tmp_path / "in")
    assert list(folder.join(["a.png", "val/a", "../b.png"]).missing) == ["val/a", "../b.png"]
    assert list(folder.join(["/home/ann/in/a.png"]).files) == ["/home/ann/in/a.png"]


def test_a_row_that_is_filtered_out_still_casts_doubt():
    rows = b"image,caption,foil,kind\ncats/2.jpg,a cat,a hen,cat\ndogs/2.jpg,a dog,a hen,dog"
    dogs = read_pairs(rows, "f", FoilChoices(where="kind=dog"))
    assert join_images(dogs, ImageFiles([("2.jpg", b"the cat")])).complete == []


def halves():
    image = Image.new("RGB", (40, 20), "red")
    image.paste("blue", (20, 0, 40, 20))
    return saved(image)


def shown(rows, files=(), **choices):
    """The size and the first pixel of each pair's image."""
    data = json.dumps(rows).encode() if isinstance(rows, list) else rows
    pictured = join_images(read_pairs(data, "f", FoilChoices(**choices)), ImageFiles(files))
    names = [pair.image for pair in pictured.pairs]
    assert len({pictured.images.read(name) for name in names}) == len(set(names))  # for the cache
    return [(image.size, image.getpixel((0, 0))) for image in map(pictured.images.open, names)]


PAIR, RED, BLUE = {"image": "a.png", "caption": "a", "foil": "b"}, (255, 0, 0), (0, 0, 255)


@pytest.mark.parametrize(
    ("boxes", "choices"),
    [
        ([{"bbox_x": x, "bbox_y": 0, "bbox_w": 20, "bbox_h": 10} for x in (0, 20)], {}),
        ([{"box": {"x1": x, "y1": 0, "x2": x + 20, "y2": 10}} for x in (0, 20)], {}),
        ([{"bbox": [x, -5, 20.2, 15]} for x in (0, 20)], {"box": ("bbox",)}),
        ([{"area": f"[{x}, 0, 20, 10]"} for x in (0, 20)], {"box": ("area",)}),
    ],
)
def test_images_are_cropped_to_their_boxes(boxes, choices):
    rows, files = [PAIR | box for box in boxes], [("a.png", halves())]
    assert shown(rows, files, **choices) == [((20, 10), RED), ((20, 10), BLUE)]
    assert shown(rows, files, box=("none",)) == [((40, 20), RED)] * 2


@pytest.mark.parametrize(
    ("box", "choices", "cause"),
    [
        ([0, 0, 9, 9], {}, "cropped to 'bbox'"),
        ([0.1, 0.1, 0.5, 0.5], {"box": ("bbox",)}, "no box .* in pixels"),
        ([50, 0, 9, 9], {"box": ("bbox",)}, "outside the image"),
    ],
)
def test_a_doubtful_box_is_never_used(box, choices, cause):
    with pytest.raises(CritperiodError, match=cause):
        shown([PAIR | {"bbox": box}], [("a.png", halves())], **choices)


@pytest.mark.parametrize("path", [None, "the same.png"])
def test_images_inside_parquet_need_no_files(path):
    pictures = [picture("red"), picture("blue")]
    frame = pd.DataFrame([PAIR] * 2).assign(image=[{"bytes": p, "path": path} for p in pictures])
    for table in (frame.to_parquet(), frame.assign(image=pictures).to_parquet(), frame):
        assert shown(table) == [((40, 20), RED), ((40, 20), BLUE)]


def test_unusual_images_look_as_they_do_in_a_viewer():
    deep = Image.fromarray(np.full((4, 4), 0x4000, np.uint16))
    assert opened(saved(deep)).getpixel((0, 0)) == (64, 64, 64)
    assert opened(saved(Image.new("RGBA", (4, 4)))).getpixel((0, 0)) == (255, 255, 255)


def test_a_phones_formats_are_found_and_another_format_is_named():
    file = io.BytesIO()
    pillow_heif.from_pillow(Image.new("RGB", (64, 64))).save(file)
    files = [("a.HEIC", file.getvalue()), ("b.avif", picture("red", kind="AVIF")), ("c.tif", b"")]
    images = ImageFiles(files).join(["a.heic", "b", "c.tif"])
    assert [images.open(name).size for name in images.files] == [(64, 64), (40, 20)]
    assert re.match(r"'c.tif'.* PNG", images.missing["c.tif"])


def test_a_bad_image_is_named():
    with pytest.raises(CritperiodError, match=r"'a.png'.* readable"):
        opened(picture("red", kind="JPEG")[:200])
    large = ImageFiles([("a.png", picture("red", (1001, 1000)))], max_megapixels=1)
    with pytest.raises(CritperiodError, match="over 1 megapixels"):
        large.join(["a.png"]).open("a.png")
    with pytest.raises(CritperiodError, match="not a ZIP"):
        ImageFiles([("cut.zip", b"PK")])

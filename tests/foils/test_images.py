import io
import zipfile

import numpy as np
import pytest
from PIL import Image

from critperiod.errors import CritperiodError
from critperiod.foils import pixels
from critperiod.foils.images import ImageFiles


def saved(image, kind="PNG"):
    file = io.BytesIO()
    image.save(file, kind)
    return file.getvalue()


def picture(color, size=(40, 20), kind="PNG"):
    return saved(Image.new("RGB", size, color), kind)


def thumbnail(data):
    images = ImageFiles([("a.png", data)]).join(["a.png"])
    return Image.open(io.BytesIO(images.thumbnail("a.png", 10)))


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
        ("deep/Red.PNG", {"C:\\data\\red.png": "deep/Red.PNG", "red": "deep/Red.PNG"}),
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


def test_a_folder_gives_only_the_images_inside_it(tmp_path):
    (tmp_path / "in").mkdir()
    for path in ("in/a.png", "b.png"):
        (tmp_path / path).write_bytes(picture("red"))
    images = ImageFiles.in_folder(tmp_path / "in").join(["a.png", "val/a", "../b.png"])
    assert (list(images.missing), images.elsewhere) == (["../b.png"], ["val/a"])


def test_unusual_images_look_as_they_do_in_a_viewer():
    deep = Image.fromarray(np.full((4, 4), 0x4000, np.uint16))
    assert thumbnail(saved(deep)).getpixel((0, 0)) == (64, 64, 64)
    assert thumbnail(saved(Image.new("RGBA", (4, 4)))).getpixel((0, 0)) == (255, 255, 255)
    assert thumbnail(picture("red", (2000, 10))).size == (10, 1)


def test_a_bad_image_is_named(monkeypatch):
    monkeypatch.setattr(pixels, "MAX_MEGAPIXELS", 1)
    with pytest.raises(CritperiodError, match=r"'a.png' is not a readable"):
        thumbnail(picture("red", kind="JPEG")[:200])
    with pytest.raises(CritperiodError, match="megapixels"):
        thumbnail(picture("red", (1001, 1000)))
    with pytest.raises(CritperiodError, match="not a ZIP"):
        ImageFiles([("cut.zip", b"PK")])

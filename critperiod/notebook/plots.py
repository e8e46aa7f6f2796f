"""A drawing that a notebook displays by itself. It is SVG, so it needs no script or network."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from critperiod.charts.export import Drawing, to_png, to_svg
from critperiod.errors import CritperiodError
from critperiod.store.outputs import write_files


@dataclass(frozen=True, eq=False)
class Plot:
    _drawing: Drawing
    numbers: pd.DataFrame
    caption: str

    def __repr__(self) -> str:
        return f"<Plot: {self.caption}>"

    def _repr_svg_(self) -> str:
        return to_svg(self._drawing, self.caption)

    def save(self, file: str | Path, *, overwrite: bool = False) -> None:
        path = Path(file)
        match path.suffix.lower():
            case ".svg":
                data = self._repr_svg_().encode()
            case ".png":
                data = to_png(self._drawing, self.caption)
            case _:
                raise CritperiodError(f"{path} must end in .svg or .png")
        write_files([(path, data)], overwrite)

"""Options and checks that several commands share."""

import math
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mapnav_ros.core.errors import InputError

if TYPE_CHECKING:
    from mapnav_ros.maps.grid import Grid


def finite(value: float | tuple[float, ...] | None) -> float | tuple[float, ...] | None:
    """An option's callback. `float` takes "nan", and no range check catches it."""
    numbers = value if isinstance(value, tuple) else (value or 0.0,)
    if not all(map(math.isfinite, numbers)):
        raise typer.BadParameter("NaN and infinity are not allowed")
    return value


JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]
Resolution = Annotated[
    float | None, typer.Option(metavar="M", help="Metres a cell, for a bare image or a text map.")
]


def load_maps(paths: Sequence[Path], resolution: float | None) -> list["Grid"]:
    """The maps of one command. A `--resolution` that none of them takes is an error."""
    from mapnav_ros.maps.formats import load_map

    grids = [load_map(path, resolution) for path in paths]
    if resolution is not None and all(grid.resolution != resolution for grid in grids):
        raise InputError(f"--resolution: {paths[0]} sets its own, {grids[0].resolution:g} m; change it there")
    return grids


def check_output(path: Path, suffixes: Sequence[str], inputs: Iterable[Path] = ()) -> None:
    """Refuse, before the work is done, a file that cannot be written or is one of the inputs."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name must end in {' or '.join(suffixes)}")
    if not os.path.isdir(path.parent):
        raise InputError(f"{path}: there is no folder {path.parent}")
    if os.path.isdir(path) or not os.access(path.parent, os.W_OK):
        raise InputError(f"{path}: cannot write there")
    if os.path.exists(path) and any(map(path.samefile, inputs)):
        raise InputError(f"{path}: would overwrite an input; choose another name")

"""`mapnav map`: look at map files and convert them."""

import json
from pathlib import Path
from typing import Annotated

import typer

from mapnav_ros.cli.options import JsonFlag, Resolution, check_output, load_maps

app = typer.Typer(help="Look at a map file, or convert it.")

MapArgument = Annotated[
    Path, typer.Argument(metavar="FILE", help="A map_server YAML file, an image, a .map file or a text maze.")
]


@app.command()
def info(file: MapArgument, resolution: Resolution = None, as_json: JsonFlag = False) -> None:
    """Print a map's size, origin and cell counts."""
    import numpy as np

    (grid,) = load_maps([file], resolution)
    occupied, unknown = int(np.count_nonzero(grid.occupied)), int(np.count_nonzero(grid.unknown))
    counts = {"free": grid.cells.size - occupied - unknown, "occupied": occupied, "unknown": unknown}
    if as_json:
        shape = {"width": grid.width, "height": grid.height, "resolution": grid.resolution}
        print(json.dumps(shape | {"origin": list(grid.origin)} | counts))
        return
    metres = f"{grid.width * grid.resolution:g} x {grid.height * grid.resolution:g} m"
    print(f"size        {grid.width} x {grid.height} cells, {metres}")
    print(f"resolution  {grid.resolution:g} m")
    print(f"origin      x {grid.origin.x:.10g} m, y {grid.origin.y:.10g} m, yaw {grid.origin.yaw:g} rad")
    for name, count in counts.items():
        print(f"{name:<12}{count:,} cells ({count / grid.cells.size:.1%})")


@app.command()
def convert(
    file: MapArgument,
    out: Annotated[Path, typer.Argument(metavar="OUT.yaml", help="Its image is written beside it.")],
    resolution: Resolution = None,
) -> None:
    """Write a map in map_server's format."""
    from mapnav_ros.maps.formats import YAML_SUFFIXES, map_files, save_map

    check_output(out, YAML_SUFFIXES)
    (grid,) = load_maps([file], resolution)
    inputs = map_files(file)
    check_output(out, YAML_SUFFIXES, inputs)
    pgm = out.with_suffix(".pgm")
    image = out.with_suffix(".png") if pgm.exists() and any(map(pgm.samefile, inputs)) else pgm
    check_output(image, (image.suffix,), inputs)
    save_map(grid, out, image_suffix=image.suffix)
    print(f"Wrote {out} and {image}")

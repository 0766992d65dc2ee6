"""`mapnav bench`: time the product beside its peers."""

import json
import subprocess
import sys
from typing import Annotated

import typer

from mapnav_ros.bench import suite
from mapnav_ros.bench.timing import Row
from mapnav_ros.cli import options


def bench(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help=f"One of {', '.join(suite.BENCHMARKS)}; else all.")
    ] = None,
    threads: Annotated[int, typer.Option(metavar="N", min=1, help="Cores that each side may use.")] = 1,
    as_json: options.JsonFlag = False,
) -> None:
    """Time search, planning and a whole decision beside their peers."""
    rows = []
    for chosen in suite.choose(name, threads):
        print(f"timing {chosen}", file=sys.stderr)
        try:
            rows.append(suite.run(chosen, threads))
        except subprocess.CalledProcessError as error:
            print(f"mapnav: {chosen} failed with status {error.returncode}", file=sys.stderr)
            raise typer.Exit(1) from None
    if as_json:
        print(json.dumps({"threads": threads, "rows": rows}))
    else:
        _print_table(rows)


def _print_table(rows: list[Row]) -> None:
    print(f"{'name':<14}  {'ours ms':>9}  {'peer ms':>9}  {'ratio':>6}  {'cores used':>10}  peer")
    for row in rows:
        print(
            f"{row['name']:<14}  {row['ours_ms']:>9.3f}  {row['peer_ms']:>9.3f}  {row['ratio']:>6.1f}  "
            f"{row['ours_cores']:>4.1f} / {row['peer_cores']:.1f}  {row['peer']}"
        )

import json
import shutil
import subprocess
import sys

import pytest

from mapnav_ros.maps.demo import DEMO_MAP_FILE, demo_map
from mapnav_ros.maps.formats import load_map

RUN = "run --map demo.yaml --start 0 0 0 --goal 1 1"


@pytest.fixture(autouse=True)
def in_a_folder_with_the_demo_map(tmp_path, monkeypatch):
    for suffix in (".yaml", ".png"):
        shutil.copy(DEMO_MAP_FILE.with_suffix(suffix), tmp_path)
    monkeypatch.chdir(tmp_path)


def test_no_arguments_list_the_commands(mapnav):
    result = mapnav()
    assert result.status == 0 and "run" in result.out and "map" in result.out


@pytest.mark.parametrize("line", ["--help", "run --help", "run --planner x", RUN + " --plot a.jpg"])
def test_help_and_bad_options_import_nothing_heavy(line):
    command = [sys.executable, "-X", "importtime", "-m", "mapnav_ros", *line.split()]
    lines = subprocess.run(command, capture_output=True, text=True, timeout=120).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in imported and not imported & {"torch", "numba", "rclpy"}


def test_map_info_counts_the_cells(mapnav):
    with open("a.map", "w") as file:
        file.write("type octile\nheight 2\nwidth 3\nmap\n@..\n...\n")
    counts = {"free": 5, "occupied": 1, "unknown": 0}
    expected = {"width": 3, "height": 2, "resolution": 0.5, "origin": [0, 0, 0]} | counts
    assert json.loads(mapnav("map", "info", "a.map", "--resolution", 0.5, "--json").out) == expected
    assert "16.4 x 11.4 m" in mapnav("map", "info", "demo.yaml").out


def test_map_convert_keeps_the_grid(mapnav):
    assert mapnav("map", "convert", "demo.yaml", "copy.yaml").status == 0
    assert load_map("copy.yaml").same_as(demo_map())


def test_map_convert_leaves_an_input_of_the_same_name_alone(mapnav, tmp_path):
    original = b"P2 2 1 255 0 255"
    (tmp_path / "plan.pgm").write_bytes(original)
    assert mapnav("map", "convert", "plan.pgm", "plan.yaml", "--resolution", 0.1).status == 0
    assert (tmp_path / "plan.pgm").read_bytes() == original
    assert load_map("plan.yaml").cells.tolist() == [[100, 0]]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fly", "fly"),
        ("map", "Missing command"),
        ("map info [red]gone.yaml --json", "[red]gone.yaml: No such file"),
        ("map info demo.png", "needs a resolution"),
        ("map info demo.yaml --resolution 0.1", "sets its own"),
        ("map convert demo.yaml ./demo.yaml", "would overwrite an input"),
        ("map convert demo.yaml out.png", "must end in .yaml"),
        ("run --start 0 0 0 --goal 1 1", "--map"),
        ("run --map demo.yaml --goal 1 1", "--start"),
        ("run --map demo.yaml --tasks gone.csv", "gone.csv: No such file"),
        ("run --map demo.yaml --start 0 nan 0 --goal 1 1", "--start"),
        (RUN + " --tasks a.csv", "either"),
        (RUN + " --planner astar", "mmn, mah, policy, pursuit"),
        (RUN + " --pose gps", "--pose"),
        (RUN + " --delay -1", "--delay"),
        (RUN + " --lidar-noise nan", "--lidar-noise"),
        (RUN + " --lidar-noise 0.3", "--lidar-noise"),
        (RUN + " --robot demo.yaml", "unknown key"),
        (RUN + " --checkpoint gone.safetensors", "gone.safetensors"),
        (RUN + " --plot a.jpg", "must end in .png or .gif"),
        (RUN + " --plot nowhere/a.png", "no folder nowhere"),
        (RUN + " --plot demo.png", "would overwrite an input"),
        ("eval drive --data .", "no .csv task files"),
    ],
)
def test_bad_input_gives_one_line_and_status_2(mapnav, line, cause):
    result = mapnav(*line.split())
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err

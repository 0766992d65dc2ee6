import csv
import json
import math

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from scipy import ndimage

from mapnav_ros.core.errors import InputError
from mapnav_ros.core.geometry import Pose
from mapnav_ros.maps.demo import DEMO_GOAL, DEMO_START, demo_map
from mapnav_ros.maps.formats import load_map, save_map
from mapnav_ros.maps.grid import Grid

KEYS = {"resolution": 0.1, "origin": [1, 2, 0.5], "negate": 0, "occupied_thresh": 0.65, "free_thresh": 0.196}
GREY = np.array([[0, 255, 205], [255, 128, 0]], np.uint8)
CELLS = [[0, -1, 100], [100, 0, -1]]
MOVINGAI = "type octile\nheight 2\nwidth 3\nmap\n@.T\n.GO\n"


def write_map(folder, pixels=GREY, name="map.png", **keys):
    """A map whose image is an array, a Pillow image or a file's bytes. A key set to None is left out."""
    if isinstance(pixels, bytes):
        (folder / name).write_bytes(pixels)
    else:
        (pixels if isinstance(pixels, Image.Image) else Image.fromarray(np.uint8(pixels))).save(folder / name)
    keys = {key: value for key, value in ({"image": name} | KEYS | keys).items() if value is not None}
    (folder / "map.yaml").write_text(yaml.safe_dump(keys))
    return folder / "map.yaml"


def refusal(path, resolution=None):
    with pytest.raises(InputError) as error:
        load_map(path, resolution)
    assert path.name in str(error.value) and "\n" not in str(error.value)
    return str(error.value)


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("a.pgm", GREY),
        ("a.bmp", GREY),
        ("étage 2.png", GREY),
        ("rgb.png", Image.fromarray(GREY).convert("RGB")),
        ("rgba.png", Image.fromarray(GREY).convert("RGBA")),
        ("palette.png", Image.fromarray(GREY).convert("RGB").quantize(4)),
        ("deep.png", Image.fromarray(GREY.astype(np.uint16) * 257)),
        ("ascii.pgm", b"P2\r\n# note\r\n3 2\r\n255\r\n0 255 205 # top\r\n255 128 0\r\n"),
        ("ascii15.pgm", b"P2 3 2 15 0 15 12 15 8 0"),
        ("max100.pgm", b"P5 3 2 100\n" + bytes([0, 100, 80, 100, 50, 0])),
        ("max1000.pgm", b"P5 3 2 1000\n" + np.array([0, 1000, 800, 1000, 500, 0], ">u2").tobytes()),
        ("deep.pgm", b"P5 3 2 65535\n" + (GREY.astype(int) * 257).astype(">u2").tobytes()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_kind_of_image_gives_the_same_cells(tmp_path, name, pixels):
    grid = load_map(write_map(tmp_path, pixels, name))
    assert grid.cells.tolist() == CELLS
    assert (grid.cells.dtype, grid.resolution, grid.origin) == (np.int8, 0.1, Pose(1, 2, 0.5))


@pytest.mark.parametrize(
    ("keys", "grey", "cells"),
    [
        ({}, [89, 90, 205, 206], [100, -1, -1, 0]),
        ({"free_thresh": 0.25}, [191, 192, 204, 205, 206], [-1, 0, 0, -1, 0]),
        ({"free_thresh": 0, "occupied_thresh": 1}, [0, 1, 254, 255], [100, -1, -1, 0]),
        ({"free_thresh": 0.9, "occupied_thresh": 0.1}, [0, 128], [100, 0]),
        ({"negate": True}, [0, 128, 205], [0, -1, 100]),
        ({"mode": "Scale", "free_thresh": 0.25, "occupied_thresh": 0.75}, [0, 102, 205], [100, 70, 0]),
        ({"mode": "raw", "negate": 1}, [0, 42, 100, 101, 255], [0, 42, 100, -1, -1]),
    ],
)
def test_modes_and_thresholds(tmp_path, keys, grey, cells):
    assert load_map(write_map(tmp_path, [grey], **keys)).cells.tolist() == [cells]


@pytest.mark.parametrize(("mode", "cells"), [("trinary", [100, -1]), ("scale", [100, -1]), ("raw", [0, 0])])
def test_translucent_pixels_are_unknown_except_in_raw_mode(tmp_path, mode, cells):
    assert load_map(write_map(tmp_path, [[(0, 255), (0, 254)]], mode=mode)).cells.tolist() == [cells]


def test_a_transparent_palette_entry_is_unknown(tmp_path):
    image = Image.fromarray(GREY).convert("P")
    image.info["transparency"] = 0
    assert load_map(write_map(tmp_path, image)).cells.tolist() == [[0, -1, -1], [-1, 0, -1]]


def test_colours_are_weighted_by_luma_and_greys_are_kept(tmp_path):
    colours = [(200, 0, 0), (0, 150, 0), (0, 0, 255), *((level,) * 3 for level in range(101))]
    assert load_map(write_map(tmp_path, [colours], mode="raw")).cells.tolist() == [[59, 88, 29, *range(101)]]


def test_yaml_as_people_save_it(tmp_path):
    path = write_map(tmp_path)
    lines = ["\ufeffImage: map.png", "mode: Trinary", "resolution: '0.1'", "origin: ['1', 2, 5e-1]"]
    lines += ["negate: false", "occupied_thresh: .65", "free_thresh: 0.196", "author: someone"]
    path.write_bytes("\r\n".join(lines).encode())
    assert load_map(path).same_as(Grid(np.int8(CELLS), 0.1, Pose(1, 2, 0.5)))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        *(({key: None}, f"missing key '{key}'") for key in ("image", *KEYS)),
        ({"image": "gone.png"}, "gone.png: No such file"),
        ({"image": "map.yaml"}, "not a PGM, PNG"),
        ({"resolution": math.nan}, "resolution: Input should be a finite number"),
        ({"resolution": 0}, "resolution must be"),
        ({"origin": [0, math.inf, 0]}, "origin.1"),
        ({"origin": [0, 0]}, "origin"),
        ({"occupied_thresh": 65}, "occupied_thresh"),
        ({"mode": "binary"}, "'trinary', 'scale' or 'raw'"),
    ],
)
def test_bad_keys_are_named(tmp_path, keys, cause):
    assert cause in refusal(write_map(tmp_path, **keys))


@pytest.mark.parametrize("name", ["a.png", "a.pgm", "a.bmp"])
def test_a_truncated_image_is_refused_without_library_noise(tmp_path, capfd, name):
    path = write_map(tmp_path, np.random.default_rng(0).integers(0, 256, (64, 64)), name)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-500])
    assert "truncated" in refusal(path)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "pixels", [b"P2 2 2 255 0 0 0", b"P2 2 1 255 0 256", b"P2 2 1 255 0 x", b"P5 2 1 9 \0"]
)
def test_a_damaged_pgm_is_refused(tmp_path, pixels):
    assert "truncated or damaged" in refusal(write_map(tmp_path, pixels, "a.pgm"))


@pytest.mark.parametrize("side", [12_500, 900_000])
def test_the_size_limit_is_checked_on_the_header(tmp_path, side):
    assert "over the limit" in refusal(write_map(tmp_path, b"P5 %d %d 255\n" % (side, side), "a.pgm"))
    (tmp_path / "a.map").write_text(f"type octile\nheight {side}\nwidth {side}\nmap\n")
    assert "over the limit" in refusal(tmp_path / "a.map")


@pytest.mark.filterwarnings("error")
def test_a_map_of_ten_thousand_cells_a_side_loads(tmp_path):
    grid = load_map(write_map(tmp_path, Image.new("1", (10_000, 10_000), 1)))
    assert grid.cells.shape == (10_000, 10_000) and not grid.cells.any()


def test_a_bare_image_needs_a_resolution(tmp_path):
    image = write_map(tmp_path).with_suffix(".png")
    assert load_map(image, 0.02).same_as(Grid(np.int8(CELLS), 0.02))
    assert "needs a resolution" in refusal(image)
    assert "resolution must be" in refusal(image, math.nan)


def test_text_maps_have_their_first_row_on_top(tmp_path):
    (tmp_path / "a.map").write_bytes(MOVINGAI.replace("\n", "\r\n").encode())
    assert load_map(tmp_path / "a.map").same_as(Grid(np.int8([[0, 0, 100], [100, 0, 100]]), 1.0))
    (tmp_path / "a.txt").write_text("# one\n****\n*P**\n* G*\n****\n\n# two\n***\n* *\n***\n")
    maze = load_map(tmp_path / "a.txt", 0.5)
    assert maze.cells[1:3, 1:3].tolist() == [[0, 0], [0, 100]] and maze.resolution == 0.5


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.map", MOVINGAI.replace(".GO\n", ""), "1 rows, but the header says 2"),
        ("a.map", MOVINGAI.replace(".GO", ".G"), "line 6: 2 cells"),
        ("a.map", MOVINGAI.replace("T", "?"), "line 5: unknown terrain '?'"),
        ("a.map", "@.T\n", "expected the lines"),
        ("a.txt", "***\n*  \n***\n", "open maze"),
        ("a.dxf", "", "unknown map format"),
    ],
)
def test_bad_text_maps_are_refused(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    assert cause in refusal(tmp_path / name)


@given(
    cells=st.sampled_from([st.sampled_from([-1, 0, 100]), st.integers(-1, 100)]).flatmap(
        lambda values: arrays(np.int8, st.tuples(st.integers(1, 6), st.integers(1, 6)), elements=values)
    ),
    origin=st.builds(Pose, st.floats(-1e7, 1e7), st.floats(-1e7, 1e7), st.floats(-3, 3)),
    suffix=st.sampled_from([".png", ".pgm"]),
)
def test_a_saved_map_loads_unchanged(tmp_path, cells, origin, suffix):
    save_map(Grid(cells, 0.037, origin), tmp_path / "plan: é.yaml", image_suffix=suffix)
    grid = load_map(tmp_path / "plan: é.yaml")
    assert (grid.cells.tolist(), grid.resolution, grid.origin) == (cells.tolist(), 0.037, origin)


@pytest.mark.parametrize("name", ["map.yaml", "a.png", "a.pgm", "a.bmp", "ascii.pgm", "a.map"])
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.binary(max_size=2)), min_size=1, max_size=3))
def test_a_corrupted_file_gives_a_valid_grid_or_one_line(tmp_path, name, edits):
    path = tmp_path / name
    if text := {"a.map": MOVINGAI, "ascii.pgm": "P2 3 2 15 0 15 12 15 8 0"}.get(name):
        path.write_text(text)
    else:
        write_map(tmp_path, name="map.png" if name == "map.yaml" else name)
    content = bytearray(path.read_bytes())
    for where, replacement in edits:
        index = int(where * min(len(content), 120))
        content[index : index + 1] = replacement
    path.write_bytes(content)
    try:
        cells = load_map(path, 0.1).cells
    except InputError as error:
        assert name in str(error) and "\n" not in str(error)
    else:
        assert cells.ndim == 2 and cells.min() >= -1 and cells.max() <= 100


def test_the_demo_goal_can_be_reached_through_wide_doors():
    grid = demo_map()
    rooms, _ = ndimage.label(ndimage.distance_transform_edt(grid.cells == 0) * grid.resolution >= 0.45)
    ends = [grid.to_grid_frame(pose) for pose in (Pose(), DEMO_START, DEMO_GOAL)]
    labels = {rooms[int(end.y / grid.resolution), int(end.x / grid.resolution)] for end in ends}
    assert len(labels) == 1 and labels != {0}


@pytest.mark.parametrize("image", ["testmap.png", "testmap.pgm", "testmap.bmp"])
def test_nav2s_test_map_has_the_cells_that_nav2_expects(data, tmp_path, image):
    folder = data / "map_io"
    expected = json.loads((folder / "expected.json").read_text())
    keys = yaml.safe_load((folder / "testmap.yaml").read_text()) | {"image": str(folder.resolve() / image)}
    (tmp_path / "map.yaml").write_text(yaml.safe_dump(keys))
    grid = load_map(tmp_path / "map.yaml")
    assert grid.cells.tolist() == expected["rows_bottom_first"]
    assert (grid.resolution, list(grid.origin)) == (expected["resolution"], expected["origin"])
    assert "invalid.png: No such file" in refusal(folder / "invalid_image.yaml")


def test_published_ros_maps_have_the_right_cells(data):
    rows = list(csv.DictReader((data / "ros_maps" / "index.csv").read_text().splitlines()))
    assert len(rows) == 20
    for row in rows:
        (path,) = (data / "ros_maps" / row["name"]).glob("*.yaml")
        grid = load_map(path)
        # The index counts by Nav2's rules, under which these two lose their unexplored space.
        kept = int(row["grey_205_pixels"]) if row["name"] in ("nav2_depot", "linorobot_playground") else 0
        expected = [int(row["free"]) - kept, int(row["occupied"]), int(row["unknown"]) + kept]
        assert [(grid.cells == value).sum() for value in (0, 100, -1)] == expected, row["name"]
        assert (grid.width, grid.height) == (int(row["width"]), int(row["height"]))
        assert grid.resolution == float(row["resolution"])


def test_moving_ai_problems_start_and_end_on_free_cells(data):
    paths = list((data / "movingai").glob("*.map"))
    assert len(paths) == 11
    for path in paths:
        top_first = load_map(path).cells[::-1]
        problems = np.loadtxt(f"{path}.scen", int, skiprows=1, usecols=range(2, 8))
        width, height, start_x, start_y, goal_x, goal_y = problems.T
        assert top_first.shape == (height[0], width[0]) and top_first.any()
        assert not top_first[start_y, start_x].any() and not top_first[goal_y, goal_x].any()

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mapnav_ros.core.errors import InputError
from mapnav_ros.core.geometry import Pose
from mapnav_ros.evaluation.tasks import Task, read_tasks

HEADER = "start_x,start_y,start_yaw,goal_x,goal_y"
TABLE = f"{HEADER}\n1.125,-2,0.5,3,4.25\n"


def read(folder, content):
    (folder / "tasks.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_tasks(folder / "tasks.csv")


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        TABLE.replace(",", "\t"),
        TABLE.replace(",", " , ").upper(),
        "sep=;\n" + TABLE.replace(",", ";").replace(".", ","),
        f'{HEADER}\n"1,125",-2,"0,5",3,"4,25"',
        "Second floor; drives, May\n\n" + TABLE.replace("\n", "\n,,,,\n\n# checked\n"),
        "# " + TABLE.replace("_", " ").replace("-2", "\N{MINUS SIGN}2e0"),
        'note,goal_y,goal_x,start_yaw,start_y,start_x\n"café,\nleft",4.25,3,.5,-2,1.125'.encode("cp1252"),
        TABLE + HEADER,
    ],
)
def test_tables_are_read_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content) == [Task(Pose(1.125, -2, 0.5), (3, 4.25))]


def test_optional_columns_may_be_empty_in_a_row(tmp_path):
    table = (
        f"{HEADER},world_start_x,world_start_y,world_start_yaw,reference_s\n1,2,3,4,5,6,7,0,9\n1,2,3,4,5,,"
    )
    assert read(tmp_path, table) == [
        Task(Pose(1, 2, 3), (4, 5), Pose(6, 7, 0), 9),
        Task(Pose(1, 2, 3), (4, 5)),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TABLE.replace("goal_y", "gaol_y"), "no header line with the column goal_y"),
        (HEADER, "no tasks"),
        (f"{HEADER},Goal_X\n1,2,3,4,5,6", "line 1: two columns are named goal_x"),
        (TABLE + "\n1,2,3,4", "line 4: no value for goal_y"),
        (TABLE + "1,2,nan,4,5", "line 3: start_yaw is 'nan'"),
        (TABLE + "1,2,90°,4,5", "line 3: start_yaw is '90°'"),
        (TABLE + "1,2,3,4,1e999", "line 3: goal_y is '1e999'"),
        (TABLE.replace(".", ","), "line 2: 8 values under 5 columns"),
        (TABLE + '"1,250",2,3,4,5', "line 3: '1,250' has a comma, but '1.125' on line 2"),
        (f'{HEADER}\n"1,250",2,3,4,5', "write 1.250 or 1250"),
        (f"{HEADER},world_start_x\n1,2,3,4,5,6", "line 2: no value for world_start_y"),
        (f"{HEADER},reference_s\n1,2,3,4,5,0", "line 2: reference_s must be above 0"),
    ],
)
def test_bad_tables_name_the_line_and_cause(tmp_path, content, cause):
    with pytest.raises(InputError) as error:
        read(tmp_path, content)
    assert "tasks.csv" in str(error.value) and cause in str(error.value)


@given(
    rows=st.lists(st.lists(st.floats(-1e6, 1e6), min_size=5, max_size=5), min_size=1, max_size=4),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "|."]),
)
def test_numbers_survive_any_separator(tmp_path, rows, marks):
    text = "\n".join([HEADER, *(",".join(map(repr, row)) for row in rows)])
    tasks = read(tmp_path, text.translate(str.maketrans(",.", marks)))
    assert [[*task.start, *task.goal] for task in tasks] == rows


@given(st.text('019,;."\n\r\0e- #', max_size=30))
def test_any_rows_give_tasks_or_an_input_error(tmp_path, tail):
    with contextlib.suppress(InputError):
        assert read(tmp_path, TABLE + tail)[0] == Task(Pose(1.125, -2, 0.5), (3, 4.25))


def test_the_benchmark_has_280_timed_tasks(data):
    tasks = [task for path in data.glob("tasks/*.csv") for task in read_tasks(path)]
    assert len(tasks) == 280 and all(task.reference_s for task in tasks)

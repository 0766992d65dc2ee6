"""Episodes as lines of JSON, which Maze-v0 can replay."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, ValidationError

from mapnav_ros.core.errors import InputError
from mapnav_ros.evaluation.maze.episodes import Episode
from mapnav_ros.maps.maze import Cell, Maze
from mapnav_ros.sim.maze_tasks import MazeTask

Key = tuple[str, Cell, float, Cell]


class Record(BaseModel):
    """The first four fields are the reset options of Maze-v0."""

    maze: str
    start: Cell
    yaw: float
    goal: Cell
    actions: list[int]
    success: bool

    @property
    def task(self) -> Key:
        return self.maze, self.start, self.yaw, self.goal


def key_of(task: MazeTask) -> Key:
    """The task as a record has it, without its maze's P and G."""
    return Maze(task.maze.walls).to_text(), task.start, task.yaw, task.goal


def records_of(episodes: Iterable[Episode]) -> list[Record]:
    records = []
    for episode in episodes:
        maze, start, yaw, goal = key_of(episode.task)
        actions, success = episode.actions.tolist(), episode.success
        records.append(Record(maze=maze, start=start, yaw=yaw, goal=goal, actions=actions, success=success))
    return records


def encode_records(records: Iterable[Record]) -> bytes:
    return "".join(record.model_dump_json() + "\n" for record in records).encode()


def read_records(path: Path) -> list[Record]:
    try:
        return [Record.model_validate_json(line) for line in path.read_bytes().splitlines() if line.strip()]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValidationError:
        raise InputError(f"{path}: not a file that --record wrote") from None

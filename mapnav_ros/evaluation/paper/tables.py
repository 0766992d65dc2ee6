"""The results as Markdown."""

from collections.abc import Iterable, Sequence
from typing import Any

from mapnav_ros.evaluation.maze.scores import Scores, describe
from mapnav_ros.evaluation.paper.exhibits import EXHIBITS


def markdown(results: dict[str, Any]) -> str:
    settings = results["settings"]
    parts = [
        "# Results",
        f"Runs are {settings['scale']:g} times their full length, with {settings['pairs']} pairs for each "
        "maze and distance.\nBrackets hold 95% intervals. Steps count successful episodes only.",
    ]
    for name, exhibit in EXHIBITS.items():
        # Training curves have no totals.
        groups = {
            group: lines
            for group, lines in results.get(name, {}).items()
            if all("episodes" in scores for scores in lines.values())
        }
        parts += [f"## {exhibit.title}"] * bool(groups)
        for group, lines in groups.items():
            parts += [f"### {group}", _score_table(lines)]
    runs = (
        [name, f"{run['steps']:,}", f"{run['training_seconds']:.0f}"] for name, run in results["runs"].items()
    )
    parts += ["## Training", _table(["Run", "Environment steps", "Seconds"], runs)]
    return "\n\n".join(parts) + "\n"


def _score_table(lines: dict[str, Scores]) -> str:
    head, rows = ["", "Arrived", "Success", "Steps", "Over beam search"], []
    compared = all("common_success" in scores for scores in lines.values())
    for label, scores in lines.items():
        row = [label, f"{scores['successes']} of {scores['episodes']}"]
        row += [describe(scores, name) for name in ("success", "mean_steps", "steps_ratio")]
        if compared:
            row += [
                str(scores["common_success"]["episodes"]),
                describe(scores["common_success"], "mean_steps"),
            ]
        rows.append(row)
    return _table(head + ["Both arrived", "Common-success steps"] * compared, rows)


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))

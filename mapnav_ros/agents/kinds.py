"""The kinds of agent, and the model and the way of acting that each has."""

from typing import Any, Literal

from mapnav_ros.agents.interface import Agent, Shape
from mapnav_ros.agents.mah import MAHAgent, QNetwork
from mapnav_ros.agents.mmn import MMN
from mapnav_ros.agents.mmn_agent import MMNAgent, SearchSettings
from mapnav_ros.agents.network import Network, NetworkSettings
from mapnav_ros.core.settings import Settings


class Kind(Settings):
    """SAH is MAH shown no map and no goal. Only a direct walker has the paper's variant."""

    agent: Literal["mmn", "mah", "sah"] = "mmn"
    body: Literal["drive", "walker"] = "drive"
    mode: Literal["guided", "direct"] = "guided"
    variant: Literal["ours", "paper"] = "ours"

    @property
    def name(self) -> str:
        """That of the shipped configuration and checkpoint."""
        if self.body == "drive":
            return f"drive_{self.agent}"
        return (
            f"maze_{self.agent}" + "_guided" * (self.mode == "guided") + "_paper" * (self.variant == "paper")
        )

    def new_model(self, shape: Shape, settings: NetworkSettings) -> Network:
        learns_costs = self.mode == "direct" and self.variant == "ours" and self.agent != "sah"
        return (MMN if self.agent == "mmn" else QNetwork)(shape, settings, learns_costs)


def planner_kind(planner: str, **rest: Any) -> tuple[Kind, dict[str, Any]]:
    """A learned planner's kind, with `rest` of its fields, and the SearchSettings that it changes."""
    kind = Kind(agent="mah" if planner == "mah" else "mmn", **rest)
    return kind, {"simulations": 0} if planner == "policy" else {}


def new_agent(model: Network, search: SearchSettings, threads: int = 1, seed: int = 0) -> Agent:
    if isinstance(model, MMN):
        return MMNAgent(model, search, threads, seed)
    assert isinstance(model, QNetwork)
    return MAHAgent(model)

"""Training settings, and the configuration files that hold them."""

from pathlib import Path

from pydantic import Field, model_validator

from mapnav_ros.agents.kinds import Kind
from mapnav_ros.agents.mmn_agent import SearchSettings
from mapnav_ros.agents.network import NetworkSettings
from mapnav_ros.core.errors import InputError
from mapnav_ros.core.settings import read_yaml, validate
from mapnav_ros.sim.drive_task import DriveSettings
from mapnav_ros.sim.walker_task import WalkerSettings

SHIPPED = Path(__file__).parents[1] / "data" / "training"


class Config(Kind):
    """One training run. It lasts `steps`, or `minutes` if that is set."""

    drive: DriveSettings = DriveSettings()
    walker: WalkerSettings = WalkerSettings()
    network: NetworkSettings = NetworkSettings()
    search: SearchSettings = Field(SearchSettings(), description="in training")
    deployed_search: SearchSettings = Field(SearchSettings(), description="in use afterwards")
    start_from: Path | None = Field(None, description="a checkpoint to fine-tune")

    steps: int = Field(1_000_000, ge=1, description="environment steps")
    minutes: float | None = Field(None, gt=0)
    environments: int = Field(256, ge=1, le=8192)
    random_actions: float = Field(0.05, ge=0, le=1, description="share of actions")
    random_spread: float = Field(1.0, ge=1, description="the last environment's share is that to this power")
    relabel_failures: float = Field(1.0, ge=0, le=1, description="share of failed episodes")
    relabel_successes: float = Field(0.1, ge=0, le=1, description="share of the others")

    replay: int = Field(100_000, ge=1000, le=5_000_000, description="steps kept")
    priority: float = Field(0.0, ge=0, le=1, description="exponent of prioritised replay")
    target_period: int = Field(50, ge=1, description="updates between copies of MAH's target network")
    n_step: int = Field(2, ge=1, le=50)
    cut_returns: bool = Field(True, description="end an n-step return at an action the agent would not take")
    unroll: int = Field(3, ge=1, le=20)
    batch: int = Field(256, ge=1, le=16_384)
    updates: int = Field(2, ge=1, le=100, description="for each step of all the environments")
    learning_rate: float = Field(1.5e-3, gt=0, le=1)
    final_learning_rate: float = Field(3e-5, gt=0, le=1)
    value_weight: float = Field(2.0, ge=0)
    alignment_weight: float = Field(1.0, ge=0)
    decoding_weight: float = Field(2.0, ge=0)

    @model_validator(mode="after")
    def _is_a_known_kind(self) -> "Config":
        if self.body == "drive" and (self.mode == "direct" or self.agent == "sah"):
            raise ValueError("only the walker has the direct mode and the agent sah")
        if self.mode == "guided" and (self.variant == "paper" or self.agent == "sah"):
            raise ValueError("the variant paper and the agent sah need 'mode: direct'")
        return self


def load_config(name: str | Path) -> Config:
    """A shipped configuration by name, or a file."""
    shipped = {path.stem: path for path in SHIPPED.glob("*.yaml")}
    path = shipped.get(str(name), Path(name))
    if not path.is_file():
        raise InputError(f"{name}: neither a file nor a shipped configuration ({', '.join(sorted(shipped))})")
    return validate(Config, read_yaml(path), name)

"""One process that takes turns as actor, replay and learner."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter

from mapnav_ros.agents.checkpoint import Description, load_checkpoint, save_checkpoint
from mapnav_ros.agents.kinds import Kind, new_agent
from mapnav_ros.agents.walker_agent import sight_of
from mapnav_ros.core.errors import InputError
from mapnav_ros.sim.drive_task import DriveTask
from mapnav_ros.sim.task import Task
from mapnav_ros.sim.walker_task import WalkerTask
from mapnav_ros.training.actor import Actor
from mapnav_ros.training.config import Config
from mapnav_ros.training.learner import Learner
from mapnav_ros.training.replay import Replay

MODEL_FILE = "model.safetensors"
_SECONDS_PER_REPORT, _SECONDS_PER_SAVE = 2.0, 30.0

Metrics = dict[str, float]


class Trainer:
    """A run from nothing, or from a checkpoint to fine-tune.

    Attributes:
        steps: environment steps so far.
    """

    def __init__(self, config: Config, seed: int, threads: int = 1) -> None:
        self._began = time.monotonic()
        self.config, self.seed, self.steps = config, seed, 0
        torch.manual_seed(seed)
        rng = np.random.default_rng(seed)
        shape = DriveTask.shape if config.body == "drive" else sight_of(config).shape
        if config.start_from:
            self.model, description = load_checkpoint(config.start_from, config, shape)
            if description.network != config.network:
                raise InputError(f"{config.start_from}: its network settings differ from the configuration's")
        else:
            self.model = config.new_model(shape, config.network)
        task: Task
        if config.body == "drive":
            task = DriveTask(config.drive, config.environments, rng)
        else:
            task = WalkerTask(config.walker, sight_of(config, self.model), config.environments, rng)
        self.actor = Actor(task, new_agent(self.model, config.search, threads, seed), config, rng)
        self.replay = Replay(config.replay, rng, config.priority)
        self.learner = Learner(self.model, task, config)
        self._losses: list[Metrics] = []

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def progress(self) -> float:
        minutes = self.config.minutes
        return min(self.seconds / 60 / minutes if minutes else self.steps / self.config.steps, 1.0)

    def iterate(self) -> None:
        """One step of every environment, and the updates that go with it."""
        config = self.config
        for episodes in self.actor.step():
            self.replay.add(episodes)
        self.steps += config.environments
        if len(self.replay) >= min(4 * config.batch, config.replay):
            for _ in range(config.updates):
                self._losses.append(self.learner.update(self.replay, self.progress))
            self.actor.agent.refresh()

    def drain_metrics(self) -> Metrics:
        """Means since the last call. Episodes include the random actions."""
        metrics = {"steps_per_second": self.steps / self.seconds}
        if self.actor.outcomes:
            success, steps, baseline = np.array(self.actor.outcomes, float).T
            metrics |= {"episode/success": success.mean(), "episode/steps": steps.mean()}
            if baseline.any():
                metrics["episode/steps_over_baseline"] = steps.sum() / -baseline.sum()
        for name in self._losses[0] if self._losses else ():
            metrics[f"loss/{name}"] = float(np.mean([losses[name] for losses in self._losses]))
        self.actor.outcomes, self._losses = [], []
        return metrics

    def save(self, path: Path) -> None:
        description = Description(
            **self.config.model_dump(include=set(Kind.model_fields)),
            shape=self.model.shape,
            network=self.config.network,
            search=self.config.deployed_search,
            config=self.config.model_dump(mode="json"),
            seed=self.seed,
            steps=self.steps,
            training_seconds=round(self.seconds, 1),
        )
        save_checkpoint(path, self.model, description)


def train(
    config: Config,
    out: Path,
    *,
    seed: int = 0,
    threads: int = 1,
    report: Callable[[Trainer, Metrics], None] = lambda *_: None,
) -> Trainer:
    """Train from nothing, leaving the model and TensorBoard logs in `out`. Ctrl-C saves too."""
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out}: cannot make a folder there: {error.strerror}") from None
    if (out / MODEL_FILE).exists():
        raise InputError(f"{out}: already holds a model; choose another folder")
    torch.set_num_threads(threads)
    trainer = Trainer(config, seed, threads)
    reported = saved = trainer.seconds
    with SummaryWriter(str(out)) as writer:
        try:
            finished = False
            while not finished:
                trainer.iterate()
                finished = trainer.progress >= 1
                if finished or trainer.seconds - reported > _SECONDS_PER_REPORT:
                    reported, metrics = trainer.seconds, trainer.drain_metrics()
                    for name, value in metrics.items():
                        writer.add_scalar(name, value, trainer.steps)
                    report(trainer, metrics)
                if trainer.seconds - saved > _SECONDS_PER_SAVE:
                    saved = trainer.seconds
                    trainer.save(out / MODEL_FILE)
        finally:
            trainer.save(out / MODEL_FILE)
    return trainer

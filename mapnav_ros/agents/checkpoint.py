"""Model files: safetensors, with a JSON description in the header. Nothing is unpickled."""

import json
from pathlib import Path
from typing import Any, Literal

import safetensors
import safetensors.torch
import torch

from mapnav_ros.agents.interface import Shape
from mapnav_ros.agents.mmn import MMN, NetworkSettings
from mapnav_ros.core.errors import InputError
from mapnav_ros.core.files import write_atomically
from mapnav_ros.core.settings import Settings, validate

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parents[1] / "data" / "checkpoints"
_KEY = "mapnav_ros"


class Description(Settings):
    """What a checkpoint is and how it came to be.

    Attributes:
        config: the whole training configuration.
        steps: environment steps.
    """

    format_version: int = FORMAT_VERSION
    agent: Literal["mmn"]
    body: str
    mode: str
    shape: Shape
    config: dict[str, Any]
    seed: int
    steps: int
    training_seconds: float


def save_checkpoint(path: Path, model: MMN, description: Description) -> None:
    write_atomically(path, safetensors.torch.save(model.state_dict(), {_KEY: description.model_dump_json()}))


def load_checkpoint(path: Path, body: str) -> tuple[MMN, Description]:
    """A model for this body, or an InputError that says what the file is instead."""
    if not path.is_file():
        raise InputError(f"{path}: no such checkpoint file")
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})[_KEY])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        version = header["format_version"]
    except (safetensors.SafetensorError, OSError, ValueError) as error:
        raise InputError(f"{path}: not a checkpoint, or a damaged one ({error})") from None
    except (KeyError, TypeError):
        raise InputError(f"{path}: a safetensors file, but not a mapnav_ros checkpoint") from None
    if version != FORMAT_VERSION:
        raise InputError(f"{path}: checkpoint format {version}; this release reads format {FORMAT_VERSION}")
    description = validate(Description, header, path)
    if description.body != body:
        raise InputError(f"{path}: a checkpoint for the body '{description.body}', not '{body}'")
    # On the meta device, a false description allocates nothing and no random number is drawn.
    with torch.device("meta"):
        model = MMN(description.shape, validate(NetworkSettings, description.config.get("network", {}), path))
    expected = {name: (tensor.shape, tensor.dtype) for name, tensor in model.state_dict().items()}
    if {name: (tensor.shape, tensor.dtype) for name, tensor in tensors.items()} != expected:
        raise InputError(f"{path}: its weights do not fit the network that it describes")
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InputError(f"{path}: its weights are not finite")
    model.load_state_dict(tensors, assign=True)
    return model, description

"""Settings that users type: YAML files checked against pydantic models."""

import difflib
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from mapnav_ros.core.errors import InputError

Model = TypeVar("Model", bound=BaseModel)


class Settings(BaseModel):
    """Immutable settings that refuse unknown keys, NaN and infinity."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def read_yaml(path: Path) -> dict[str, Any]:
    """The top-level mapping of a YAML file."""
    try:
        content = yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected lines of 'key: value'")
    return content


def validate(model: type[Model], values: dict[str, Any], source: object) -> Model:
    """`values` as a `model`, or an InputError that names `source` and the first bad key."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            close = difflib.get_close_matches(key.lower(), model.model_fields, n=1)
            cause = f"unknown key '{key}'" + (f"; did you mean '{close[0]}'?" if close else "")
        else:
            cause = f"{key}: {first['msg']}"
        raise InputError(f"{source}: {cause}") from None

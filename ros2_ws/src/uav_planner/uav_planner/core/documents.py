"""Reading the YAML and JSON files that users write, with one clear message for each mistake."""

import json
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from uav_planner.core.errors import InputError

MAX_DOCUMENT_BYTES = 16_000_000
MAX_NESTING = 32

_Loader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def _refuse_bool(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


Number = Annotated[float, BeforeValidator(_refuse_bool)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Share = Annotated[Number, Field(ge=0, le=1)]
Vector = tuple[Number, Number, Number]


class Section(BaseModel):
    """Part of a document: frozen, with no unknown keys and only finite numbers."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


Model = TypeVar("Model", bound=BaseModel)


class _StrictLoader(_Loader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Fold the case of keys, and refuse a repeated one: YAML would silently keep the last."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                key.value = key.value.lower()
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"'{key.value}' is given twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1) if path.stat().st_size <= max_bytes else None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if content is None or len(content) > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes / 1e6:g} MB")
    return content


def read_mapping(path: Path) -> dict[str, Any]:
    """The top-level mapping of a YAML or JSON file. A file of only comments is an empty mapping."""
    content = read_bytes(path, MAX_DOCUMENT_BYTES)
    if not content.strip():
        raise InputError(f"{path}: empty file")
    try:
        _check_nesting(content)
        document = yaml.load(content, _StrictLoader)
    except yaml.MarkedYAMLError as error:
        number = error.problem_mark.line if error.problem_mark else 0
        # Quoted with escapes, which shows up a tab or a non-breaking space.
        line = b"".join(content.splitlines()[number : number + 1]).decode(errors="replace")
        raise InputError(f"{path}: line {number + 1}: {error.problem}, in {line[:60]!r}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path}: not readable as YAML: {str(error).splitlines()[0]}") from None
    if not isinstance(document, dict | None):
        raise InputError(f"{path}: expected 'key: value' lines, found a {type(document).__name__}")
    return document or {}


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_bytes(path, MAX_DOCUMENT_BYTES))
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: line {error.lineno}: not readable as JSON: {error.msg}") from None
    except ValueError as error:
        raise InputError(f"{path}: not readable as JSON: {error}") from None


def _check_nesting(content: bytes) -> None:
    depth = 0
    for event in yaml.parse(content, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_NESTING:
            raise ValueError(f"nested deeper than {MAX_NESTING} levels")


def validate(model: type[Model], document: object, source: str | Path) -> Model:
    """Check a document against its model. The error names `source` and the first bad field."""
    try:
        return model.model_validate(document)
    except ValidationError as error:
        # A misspelt key also leaves one missing; the misspelling is the cause.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])
    problem = first["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if first["type"] == "extra_forbidden":
        problem = "unknown key"
    elif isinstance(first["input"], str | int | float | None):
        problem += f", found {first['input']!r:.60}"
    raise InputError(": ".join(filter(None, [str(source), field.lstrip("."), problem])))

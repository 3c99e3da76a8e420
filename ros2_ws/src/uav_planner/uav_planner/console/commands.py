"""What a page may send: one JSON object a message."""

from typing import Annotated, Literal

from pydantic import Field, RootModel
from pydantic_core import from_json

from uav_planner.core.documents import NonNegative, Number, Section, Vector, validate
from uav_planner.core.errors import InputError

MAX_MESSAGE_BYTES = 128_000
MAX_POINTS = 2000  # The page thins a longer stroke.

_Count = Annotated[int, Field(ge=0, lt=2**63)]
_Coordinate = Annotated[Number, Field(ge=-100, le=100)]
Points = Annotated[list[tuple[_Coordinate, _Coordinate]], Field(max_length=MAX_POINTS)]


class Echo(Section):
    tick_ms: _Count  # Of the newest update that the page had seen. It dates the message on our own clock.


class Beat(Echo):
    do: Literal["beat"]


class Button(Echo):
    do: Literal["take_control", "release_control", "take_off", "engage", "hold", "land", "restart"]


class Preview(Echo):
    do: Literal["preview"]
    number: _Count  # The page's own name for the stroke.
    frame_stamp_ns: _Count
    points_uv: Points


class Fly(Echo):
    do: Literal["fly"]
    number: _Count
    length_m: NonNegative = 0.0  # Of the preview, to fly; 0 for all.


class GoTo(Echo):
    do: Literal["go_to"]
    epoch: int
    position_m: Vector


class PracticeOpen(Echo):
    do: Literal["practice_open"]
    name: Annotated[str, Field(max_length=100)] | None = None  # None for the set in hand, "" for a new one.


class PracticeStroke(Echo):
    do: Literal["practice_stroke"]
    turn: _Count  # Of the path that it was drawn for.
    points_uv: Points


class PracticeFit(Echo):
    do: Literal["practice_fit"]
    kind: Literal["pls", "mlp"]


class PracticeButton(Echo):
    do: Literal["practice_undo", "practice_skip", "practice_use"]


PracticeCommand = PracticeOpen | PracticeStroke | PracticeFit | PracticeButton
Command = Beat | Button | Preview | Fly | GoTo | PracticeCommand


class _Message(RootModel[Annotated[Command, Field(discriminator="do")]]):
    pass


def read_command(text: str) -> Command:
    try:
        document = from_json(text)
    except ValueError as error:
        raise InputError(f"message: not readable as JSON: {error}") from None
    return validate(_Message, document, "message").root

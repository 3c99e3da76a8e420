"""The PX4 parameters that the simulated PX4 obeys, read from a QGroundControl file."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from uav_planner.core.config import SimConfig
from uav_planner.core.documents import read_bytes, validate
from uav_planner.core.errors import InputError
from uav_planner.core.paths import CONFIG_DIR

MAX_FILE_BYTES = 1_000_000  # A whole vehicle's file has about 50 kB.
OUR_FILES = {True: CONFIG_DIR / "px4" / "gps.params", False: CONFIG_DIR / "px4" / "no_gps.params"}


class Parameters(BaseModel):
    """With PX4's names, defaults and limits."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    COM_OF_LOSS_T: Annotated[float, Field(ge=0, le=60)] = 1.0
    COM_OBL_RC_ACT: Literal[0, 3, 4, 5] = 0  # The others need a pilot's hands, or stop the motors.
    COM_LOW_BAT_ACT: Literal[0, 2, 3] = 0
    COM_DISARM_PRFLT: float = 10.0
    COM_DISARM_LAND: float = 2.0
    BAT_LOW_THR: float = 0.15
    BAT_CRIT_THR: float = 0.07
    BAT_EMERGEN_THR: float = 0.05
    MPC_ACC_HOR: Annotated[float, Field(ge=2, le=15)] = 3.0
    MPC_JERK_AUTO: Annotated[float, Field(ge=1, le=80)] = 4.0
    MPC_JERK_MAX: Annotated[float, Field(ge=0.5, le=500)] = 8.0
    MPC_LAND_SPEED: Annotated[float, Field(ge=0.6)] = 0.7
    RTL_RETURN_ALT: Annotated[float, Field(ge=0)] = 60.0


def load_parameters(sim: SimConfig) -> Parameters:
    choice = sim.px4_parameters
    if choice.lower() == "px4-defaults":
        return Parameters()
    path = OUR_FILES[sim.gps] if choice.lower() == "ours" else Path(choice).expanduser()
    return validate(Parameters, read_values(path), path)


def read_values(path: Path) -> dict[str, float]:
    """Each line that is no comment holds a vehicle, a component, a name, a value and a type."""
    values = {}
    lines = read_bytes(path, MAX_FILE_BYTES).decode("utf-8-sig", "replace").splitlines()
    for number, line in enumerate(lines, 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        try:
            _, _, name, value, _ = line.split()
            values[name.upper()] = float(value)
        except ValueError:
            fields = "vehicle, component, name, value and type"
            raise InputError(f"{path}: line {number}: should be {fields}, found {line[:60]!r}") from None
    if not values:
        raise InputError(f"{path}: holds no parameter")
    return values

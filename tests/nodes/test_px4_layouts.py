import dataclasses
import json

import pytest
from px4_wire_rig import TABLE, TESTS, needs_table

from uav_planner.runtime.codec import PX4_KINDS

pytestmark = needs_table


@pytest.mark.parametrize("kind", PX4_KINDS)
def test_every_release_has_the_fields_that_we_copy(kind):
    for release in json.loads(TABLE.read_text())["releases"].values():
        names = {name for _, name, _ in release["messages"][kind.__name__]["fields"]}
        assert {field.name for field in dataclasses.fields(kind)} <= names


@pytest.mark.parametrize("kind", PX4_KINDS)
def test_the_stand_in_has_the_real_layout(kind):
    real = json.loads(TABLE.read_text())["releases"]["1.17"]["messages"][kind.__name__]
    lines = (TESTS / f"ros/stand_ins/px4_msgs/msg/{kind.__name__}.msg").read_text().splitlines()
    fields = [f"{base}[{size}] {name}" if size else f"{base} {name}" for base, name, size in real["fields"]]
    assert [line for line in lines if "=" not in line] == fields

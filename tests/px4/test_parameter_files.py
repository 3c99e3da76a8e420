import itertools

import pytest
from px4_rig import CONFIG

from uav_planner.core.errors import InputError
from uav_planner.evaluate.link_loss import cut_link
from uav_planner.px4.state_machine import LIFT_OFF_TIMEOUT_NS
from uav_planner.px4.telemetry import STALL_NS
from uav_planner.sim.autopilot_parameters import OUR_FILES, Parameters, load_parameters, read_values
from uav_planner.sim.scenario import build_scenario

FLOATS = ("_T", "_THR", "_DIST", "_OV", "_SPD", "MPC_ACC_HOR", "MPC_JERK_AUTO", "_PRFLT", "DISARM_LAND")


def choosing(parameters):
    return CONFIG.overlaid({"sim": {"px4_parameters": str(parameters)}})


@pytest.mark.parametrize("path", OUR_FILES.values())
def test_each_line_is_as_qgroundcontrol_reads_it_and_follows_its_reason(path):
    for before, line in itertools.pairwise(path.read_text(encoding="ascii").splitlines()):
        if line and not line.startswith("#"):
            vehicle, component, name, value, kind = line.split("\t")
            assert (vehicle, component) == ("1", "1") and len(name) <= 16
            assert (kind, "." in value) == (("9", True) if name.endswith(FLOATS) else ("6", False))
            assert before.startswith("# ") and before.endswith(".")


@pytest.mark.parametrize("gps", OUR_FILES)
def test_our_values_suit_the_stack_and_none_is_return(gps):
    values = read_values(OUR_FILES[gps])
    assert (values["COM_OBL_RC_ACT"], values["NAV_RCL_ACT"], values["COM_LOW_BAT_ACT"]) == (4, 3, 2)
    assert (values["GF_ACTION"], values["COM_FLTT_LOW_ACT"]) == (2 if gps else 0, 1)
    assert values["COM_RC_OVERRIDE"] == 3 and values["RC_MAP_KILL_SW"] > 0
    assert values["COM_OF_LOSS_T"] > STALL_NS / 1e9 and values["COM_DISARM_PRFLT"] > LIFT_OFF_TIMEOUT_NS / 1e9
    assert values["BAT_CRIT_THR"] < values["BAT_LOW_THR"] < CONFIG.px4.battery_reserve


def test_a_users_file_is_read_as_people_save_it(tmp_path):
    path = tmp_path / "mine.params"
    lines = ["\ufeff# Onboard parameters", "", "1\t1\tcom_of_loss_t\t0.25000\t9", "1 1 SYS_AUTOSTART 4001 6 "]
    path.write_bytes("\r\n".join(lines).encode())
    assert load_parameters(choosing(path).sim) == Parameters(COM_OF_LOSS_T=0.25)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (None, "No such file"),
        ("# Nothing\n", "holds no parameter"),
        ("\nCOM_OF_LOSS_T,1\n", "line 2: should be vehicle, component, name, value and type"),
        ("1\t1\tCOM_OF_LOSS_T\tnan\t9", "COM_OF_LOSS_T: should be a finite number"),
        ("1\t1\tCOM_OBL_RC_ACT\t6\t6", "COM_OBL_RC_ACT: should be 0, 3, 4 or 5"),
    ],
)
def test_a_bad_file_is_refused_before_anything_flies(tmp_path, text, why):
    path = tmp_path / "mine.params"
    if text:
        path.write_text(text)
    with pytest.raises(InputError, match=why):
        build_scenario("forest:1", choosing(path))


def test_a_simulated_flight_is_in_the_worlds_frame():
    config = CONFIG.overlaid({"px4": {"origin": "takeoff"}})
    assert build_scenario("forest:1", config).config.px4.origin == "px4"


def test_after_a_lost_link_ours_stops_sooner_and_lands():
    ours_m, landed = cut_link(CONFIG, 3.0, 8.0)
    default_m, landed_by_default = cut_link(choosing("px4-defaults"), 3.0, 8.0)
    assert 1.5 < ours_m < 3.0 < default_m and landed and not landed_by_default

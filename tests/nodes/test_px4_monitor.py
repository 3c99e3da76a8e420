"""The link to PX4, for each pairing of an installed px4_msgs with a firmware."""

import pytest
from px4_wire_rig import RELEASES, Wire, assert_is_telemetry, needs_table, release, stand_ins, with_status

from uav_planner.core import px4_messages as px4
from uav_planner.core.errors import InputError
from uav_planner.core.units import to_ns
from uav_planner.nodes.px4_layout import Layout
from uav_planner.nodes.px4_monitor import REQUIRED, LinkMonitor

STATUS = stand_ins()[px4.VehicleStatus]


class Link:
    def __init__(self, installed=None, namespace=""):
        installed = installed or stand_ins()
        self.layouts = {kind: Layout(kind, w.field_types(), w.version) for kind, w in installed.items()}
        self.monitor = LinkMonitor(self.layouts, namespace)
        self.now_ns = to_ns(100)

    def run(self, firmware, duration_s=4.0, namespace="", silent=(), drops_longer=False, unread=(), **status):
        """The problem after that long. `heard` then holds the last message that got through on each topic."""
        self.heard = {}
        for _ in range(round(duration_s / 0.5)):
            self.now_ns += to_ns(0.5)
            self.monitor.survey(self.now_ns, [wire.topic(namespace) for wire in firmware.values()], unread)
            for kind, wire in firmware.items():
                cdr = wire.cdr(**status if kind is px4.VehicleStatus else {})
                lost = kind in silent or (drops_longer and len(cdr) > self.layouts[kind].size + 7)
                if self.monitor.names[kind] == wire.topic(namespace) and not lost:
                    self.heard[kind] = self.monitor.decode(self.now_ns, kind, cdr)
        self.heard = {kind: message for kind, message in self.heard.items() if message}
        return self.monitor.problem(self.now_ns)


@needs_table
@pytest.mark.parametrize("name", RELEASES)
def test_each_release_connects_to_its_own_px4_msgs(name):
    link = Link(release(name))
    assert link.run(release(name)) == ""
    assert link.heard.keys() == release(name).keys()
    for message in link.heard.values():
        assert_is_telemetry(message)


@needs_table
@pytest.mark.parametrize("drops_longer", [False, True])
@pytest.mark.parametrize(("installed", "firmware"), [(a, b) for a in RELEASES for b in RELEASES if a != b])
def test_every_other_pairing_is_named_and_no_status_is_misread(installed, firmware, drops_longer):
    link = Link(release(installed))
    problem = link.run(release(firmware), drops_longer=drops_longer)
    assert problem.startswith("px4_msgs does not match the firmware: ")
    assert "/fmu/out/" in problem and "build the px4_msgs branch" in problem
    assert_is_telemetry(link.heard[px4.VehicleOdometry])
    if px4.VehicleStatus in link.heard:
        assert_is_telemetry(link.heard[px4.VehicleStatus])


@needs_table
def test_status_bytes_of_1_15_under_the_name_that_1_16_expects():
    old_status = Wire(px4.VehicleStatus, release("1.15")[px4.VehicleStatus].fields, 1)
    link = Link(release("1.16"))
    problem = link.run(release("1.16") | {px4.VehicleStatus: old_status})
    assert "/fmu/out/vehicle_status_v1 has 84 bytes, where px4_msgs has 80" in problem
    assert px4.VehicleOdometry in link.heard and px4.VehicleStatus not in link.heard


@pytest.mark.parametrize("installed", [0, 1, 4])
@pytest.mark.parametrize("offered", [0, 1, 4])
def test_a_renamed_status_connects_or_is_named(installed, offered):
    link, firmware = Link(with_status(installed)), with_status(offered)
    problem = link.run(firmware, 0.5)
    if installed == offered:
        assert problem == "" and px4.VehicleStatus in link.heard
    else:
        assert f"PX4 publishes {firmware[px4.VehicleStatus].topic()}, where px4_msgs has" in problem


def test_where_no_topic_has_a_suffix_the_bytes_decide():
    def bare(firmware):
        return {kind: Wire(kind, wire.fields, 0) for kind, wire in firmware.items()}

    link = Link()
    assert link.run(bare(stand_ins())) == ""
    assert_is_telemetry(link.heard[px4.VehicleStatus])
    assert "vehicle_status has 84 bytes" in link.run(bare(with_status(0, extra_flags=2)))


def test_our_version_is_read_where_several_are_offered():
    link = Link()
    link.monitor.survey(0, ["/fmu/out/vehicle_status_v4", STATUS.topic(), "/fmu/out/vehicle_odometry"], [])
    assert_is_telemetry(link.monitor.decode(0, px4.VehicleStatus, STATUS.cdr()))
    assert link.monitor.problem(0) == ""


@pytest.mark.parametrize(
    ("trouble", "named"),
    [
        ({"silent": [px4.VehicleStatus]}, "vehicle_status_v1 is offered but nothing arrives on it"),
        ({"silent": [px4.VehicleLocalPosition]}, "vehicle_local_position_v1 is offered but nothing"),
        ({"nav_state": 200}, "decodes to nonsense (nav_state is 200)"),
        ({"silent": stand_ins()}, "all are silent: restart the XRCE-DDS agent"),
        ({"unread": ["/fmu/in/vehicle_command"]}, "PX4 does not read /fmu/in/vehicle_command"),
    ],
)
def test_trouble_is_named_and_clears(trouble, named):
    link = Link()
    assert named in link.run(stand_ins(), **trouble)
    assert link.run(stand_ins()) == ""


def test_a_link_that_comes_back_is_not_taken_for_a_mismatch():
    link = Link()
    link.run(stand_ins())
    link.run(stand_ins(), 10, silent=stand_ins())
    assert link.run(stand_ins(), 1, silent=[px4.VehicleStatus]) == ""


def test_only_status_and_odometry_are_needed_and_they_may_come_late():
    link, firmware = Link(), stand_ins()
    assert "start the XRCE-DDS agent" in link.run({})
    only_odometry = {px4.VehicleOdometry: firmware[px4.VehicleOdometry]}
    assert "PX4 does not publish /fmu/out/vehicle_status_v1" in link.run(only_odometry)
    assert link.run({kind: firmware[kind] for kind in REQUIRED}) == ""
    assert set(link.monitor.absent(link.now_ns)) == firmware.keys() - set(REQUIRED)
    assert link.run(firmware, silent=[px4.BatteryStatus, px4.VehicleCommandAck]) == ""


@pytest.mark.parametrize(("ours", "theirs", "named"), [("", "/uav_2", "'/uav_2'"), ("uav_1", "", "''")])
def test_another_namespace_is_named_and_not_flown(ours, theirs, named):
    link = Link(namespace=ours)
    assert f"in the namespace {named}: set px4.namespace" in link.run(stand_ins(), namespace=theirs)
    assert not link.heard
    assert Link(namespace=theirs).run(stand_ins(), namespace=theirs) == ""


def test_the_layout_reads_either_byte_order_and_refuses_what_it_cannot():
    for kind, wire in stand_ins().items():
        assert_is_telemetry(Layout(kind, wire.field_types(), 0).decode(wire.cdr(little_endian=False)))
    layout = Layout(px4.VehicleStatus, STATUS.field_types(), 1)
    with pytest.raises(ValueError, match="pre_flight_checks_pass is 9"):
        layout.decode(STATUS.cdr()[:-1] + b"\x09")
    with pytest.raises(ValueError, match="has 68 bytes"):
        layout.decode(STATUS.cdr()[:72])
    with pytest.raises(InputError, match="VehicleStatus unlike those of PX4"):
        Layout(px4.VehicleStatus, {"timestamp": "uint64"}, 0)

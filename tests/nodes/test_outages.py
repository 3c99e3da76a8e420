import pytest

from uav_planner.core.errors import InputError
from uav_planner.nodes.outages import OutageSchedule, parse_any_fault
from uav_planner.sim.faults import Fault, FaultKind


def test_a_nodes_faults_are_read_beside_the_others():
    assert parse_any_fault("wind@2") == Fault(FaultKind.WIND, 2)
    assert [str(each) for each in parse_any_fault("Kill: Planner@3")] == ["kill:planner@3"]
    both = parse_any_fault("freeze:mission+views@1:0.5")
    assert [str(each) for each in both] == ["freeze:mission@1:0.5", "freeze:views@1:0.5"]


@pytest.mark.parametrize(
    ("text", "named"),
    [("kill:pilot@3", "unknown node 'pilot'"), ("kill@3", "unknown node"), ("freeze:views@-1", "views@-1")],
)
def test_a_bad_one_is_refused(text, named):
    with pytest.raises(InputError, match=named):
        parse_any_fault(text)


def test_a_node_comes_back_when_its_last_outage_ends():
    class Supervisor:
        def __getattr__(self, act):
            return lambda node: acts.append((time_s, act))

    acts = []
    schedule = OutageSchedule(
        parse_any_fault("freeze:views@1:2") + parse_any_fault("kill:views@2:3"), Supervisor()
    )
    for time_s in range(8):
        schedule.advance(time_s)
    assert acts == [(1, "freeze"), (2, "kill"), (5, "restore")]

import numpy as np
import pytest

from uav_planner.nodes.image_stamps import ImageStamps

OFFSET_NS = 1_700_000_000 * 10**9
SECOND_NS = 10**9
LATENCY_NS = 80_000_000


@pytest.mark.parametrize("step_s", [0, 2, -2, 0.06, -3600, 10**8])
def test_every_image_finds_its_own_frame_after_the_wall_clock_steps(step_s):
    captures_ns = (np.arange(1, 300) / 30 * 1e9 + np.random.default_rng(0).normal(0, 2e5, 299)).astype(int)
    stamps, header_stamps_ns = ImageStamps(), []

    def offset_at(now_ns):
        return OFFSET_NS + (int(step_s * SECOND_NS) if now_ns > 5 * SECOND_NS else 0)

    for capture_ns in captures_ns.tolist():  # The last frames before the step are heard of after it.
        header_stamps_ns.append(capture_ns + offset_at(capture_ns))
        stamps.note(capture_ns + LATENCY_NS, offset_at(capture_ns + LATENCY_NS), [capture_ns])
    assert [stamps.steady_ns(stamp_ns) for stamp_ns in header_stamps_ns] == captures_ns.tolist()


def test_a_stamp_with_no_frame_is_converted_and_not_moved_to_one():
    stamps = ImageStamps()
    stamps.note(SECOND_NS, OFFSET_NS, [])
    assert stamps.steady_ns(OFFSET_NS + 5) == 5
    stamps.note(60 * SECOND_NS, OFFSET_NS, [60 * SECOND_NS])
    assert stamps.steady_ns(OFFSET_NS + 5) == 5

"""Whether a person wants the stack to fly. Finding PX4 in Offboard does not show that.

A failsafe only covers the selected mode, so PX4 goes back to Offboard by itself when the cause ends, and
for a lost Offboard link the heartbeat's return is that end.
"""

from enum import Enum, auto

from uav_planner.px4.protocol import NavState
from uav_planner.px4.telemetry import Telemetry


class Consent(Enum):
    INVITED = auto()  # A person has selected another mode, so Offboard can come only by a person's act.
    TOLERATED = auto()  # In Offboard already: the vehicle may be held, but nobody has vouched for the place.
    BARRED = auto()  # After a failsafe, or control given up: no heartbeat and no setpoint.


def revised(consent: Consent, telemetry: Telemetry, *, meant_for_us: bool) -> Consent:
    """After one step's telemetry. A switch on the ground, or for another program, is not `meant_for_us`."""
    if telemetry.interrupted:
        consent = Consent.BARRED
    if telemetry.status is None:
        return consent
    for status in telemetry.new_statuses or [telemetry.status]:
        if status.failsafe:
            consent = Consent.BARRED
        elif status.nav_state != NavState.OFFBOARD:
            consent = Consent.INVITED
        elif not telemetry.armed or (consent is Consent.INVITED and not meant_for_us):
            consent = Consent.TOLERATED
    return consent

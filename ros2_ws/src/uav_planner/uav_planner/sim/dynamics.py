"""A quadrotor as a rigid body, in NED and FRD: four lagging motors, linear drag, flat ground.

Forces are per kilogram, so a heavier vehicle is one with stronger motors.
"""

import math
from typing import NamedTuple

from uav_planner.core.arrays import Floats1, OutFloats1
from uav_planner.core.jit import kernel
from uav_planner.core.units import GRAVITY_M_S2

# Where each part starts in the body's state.
POSITION, VELOCITY, ATTITUDE, RATES, MOTORS, ON_GROUND, WORST_TOUCHDOWN = 0, 3, 6, 10, 13, 17, 18
BODY_SIZE = 19

# The same for its surroundings and build.
WIND, DRAG, MOTOR_LAG, RADIUS, HOVER_THROTTLE = 0, 3, 4, 5, 6

TRUE_HOVER_THROTTLE = 0.45  # Not PX4's assumed 0.5: it has to find out, as on a real vehicle.
MOTOR_THRUST_M_S2 = GRAVITY_M_S2 / (4 * TRUE_HOVER_THROTTLE)  # What the rate loop is tuned for.
HOVER_THROTTLE_RANGE = (0.3, 0.65)  # With a true mass other than the configured one.
MOTOR_OFFSET_M = 0.12  # Along x and along y: a 340 mm X frame.
TORQUE_PER_THRUST_M = 0.02
TILT_INERTIA_M2, YAW_INERTIA_M2 = 0.010, 0.018

# Which way each motor turns the body, in PX4's order: front right, rear left, front left, rear right.
ROLL_SIGNS = (-1.0, 1.0, 1.0, -1.0)
PITCH_SIGNS = (1.0, -1.0, 1.0, -1.0)
YAW_SIGNS = (1.0, 1.0, -1.0, -1.0)


class Quaternion(NamedTuple):
    w: float
    x: float
    y: float
    z: float


@kernel
def load_quaternion(values: Floats1, start: int) -> Quaternion:
    return Quaternion(values[start], values[start + 1], values[start + 2], values[start + 3])


@kernel
def store_quaternion(values: OutFloats1, start: int, q: Quaternion) -> None:
    """Store it at unit length."""
    length = math.sqrt(q.w * q.w + q.x * q.x + q.y * q.y + q.z * q.z)
    for part in range(4):
        values[start + part] = q[part] / length


@kernel
def compose(a: Quaternion, b: Quaternion) -> Quaternion:
    """The rotation `b` followed by `a`."""
    return Quaternion(
        a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z,
        a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y,
        a.w * b.y - a.x * b.z + a.y * b.w + a.z * b.x,
        a.w * b.z + a.x * b.y - a.y * b.x + a.z * b.w,
    )


@kernel
def advance_body(body: OutFloats1, throttles: Floats1, setting: Floats1, dt_s: float) -> None:
    """Integrate over a few milliseconds. Thrust is in proportion to throttle, which runs from 0 to 1."""
    response = 1.0 - math.exp(-dt_s / setting[MOTOR_LAG])
    thrust = roll = pitch = yaw = 0.0
    for motor in range(4):
        body[MOTORS + motor] += response * (throttles[motor] - body[MOTORS + motor])
        force = GRAVITY_M_S2 / (4 * setting[HOVER_THROTTLE]) * body[MOTORS + motor]
        thrust += force
        roll += ROLL_SIGNS[motor] * MOTOR_OFFSET_M * force
        pitch += PITCH_SIGNS[motor] * MOTOR_OFFSET_M * force
        yaw += YAW_SIGNS[motor] * TORQUE_PER_THRUST_M * force

    p, q, r = body[RATES], body[RATES + 1], body[RATES + 2]
    gyroscopic = (YAW_INERTIA_M2 - TILT_INERTIA_M2) * r
    body[RATES] += dt_s * (roll - gyroscopic * q) / TILT_INERTIA_M2
    body[RATES + 1] += dt_s * (pitch + gyroscopic * p) / TILT_INERTIA_M2
    body[RATES + 2] += dt_s * yaw / YAW_INERTIA_M2
    turn = Quaternion(1.0, body[RATES] * dt_s / 2, body[RATES + 1] * dt_s / 2, body[RATES + 2] * dt_s / 2)
    store_quaternion(body, ATTITUDE, compose(load_quaternion(body, ATTITUDE), turn))

    w, x, y, z = load_quaternion(body, ATTITUDE)
    acceleration = (
        -thrust * 2 * (x * z + w * y),
        -thrust * 2 * (y * z - w * x),
        -thrust * (1 - 2 * (x * x + y * y)) + GRAVITY_M_S2,
    )
    speed2 = 0.0
    for axis in range(3):
        change = dt_s * (acceleration[axis] - setting[DRAG] * (body[VELOCITY + axis] - setting[WIND + axis]))
        body[POSITION + axis] += dt_s * (body[VELOCITY + axis] + change / 2)
        body[VELOCITY + axis] += change
        speed2 += body[VELOCITY + axis] ** 2

    if body[POSITION + 2] < -setting[RADIUS]:
        body[ON_GROUND] = 0.0
        return
    # The legs neither bounce nor slide, and they level the body.
    if body[ON_GROUND] == 0.0:
        body[WORST_TOUCHDOWN] = max(body[WORST_TOUCHDOWN], math.sqrt(speed2))
    body[ON_GROUND] = 1.0
    for axis in range(3):
        body[POSITION + axis] -= dt_s * body[VELOCITY + axis] / 2
        body[VELOCITY + axis] = 0.0
        body[RATES + axis] = 0.0
    body[POSITION + 2] = -setting[RADIUS]
    store_quaternion(body, ATTITUDE, Quaternion(w, 0.0, 0.0, z))

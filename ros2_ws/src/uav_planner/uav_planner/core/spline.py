"""Clamped cubic B-splines on [0, 1], as matrices that act on control points."""

from functools import cache
from typing import NamedTuple

import numpy as np

from uav_planner.core.arrays import Floats, OutFloats1, OutFloats2

DEGREE = 3


class Basis(NamedTuple):
    """Rows are equally spaced samples, and columns are control points."""

    value: OutFloats2
    slope: OutFloats2
    stretch: OutFloats2  # c·stretch·c is the integral of the squared first derivative.
    bend: OutFloats2  # And of the second.
    line: OutFloats1  # The control points of the straight line from 0 to 1.


@cache
def spline_basis(control_points: int, samples: int) -> Basis:
    knots = np.clip(np.arange(-DEGREE, control_points + 1) / (control_points - DEGREE), 0, 1)
    at, dense = np.linspace(0, 1, samples), (np.arange(512) + 0.5) / 512
    first, second = _basis(knots, dense, DEGREE, 1), _basis(knots, dense, DEGREE, 2)
    return Basis(
        value=_basis(knots, at, DEGREE, 0),
        slope=_basis(knots, at, DEGREE, 1),
        stretch=first.T @ first / len(dense),
        bend=second.T @ second / len(dense),
        line=np.convolve(knots[1:-1], np.ones(DEGREE) / DEGREE, "valid"),
    )


@cache
def spline_fit(control_points: int, samples: int) -> Floats:
    """The matrix that takes equally spaced points to the nearest spline through the first and last."""
    value = spline_basis(control_points, samples).value
    weights = np.r_[1e6, np.ones(samples - 2), 1e6]
    return np.linalg.pinv(weights[:, None] * value) * weights


def _basis(knots: Floats, at: Floats, degree: int, derivative: int) -> Floats:
    """De Boor's recursion. SciPy's costs each planning process 0.4 s and 30 MB to import."""
    u = np.minimum(at, 1 - 1e-12)[:, None]
    if degree == 0:
        return ((knots[:-1] <= u) & (u < knots[1:])).astype(float)
    spans = knots[degree:] - knots[:-degree]
    lower = _basis(knots, at, degree - 1, max(derivative - 1, 0)) / np.where(spans > 0, spans, np.inf)
    if derivative:
        return degree * (lower[:, :-1] - lower[:, 1:])
    return (u - knots[: -degree - 1]) * lower[:, :-1] + (knots[degree + 1 :] - u) * lower[:, 1:]

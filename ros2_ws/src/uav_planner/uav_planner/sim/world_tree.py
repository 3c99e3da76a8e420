"""A bounding-volume tree over shapes, and the exact distance to the nearest of them."""

import math
from dataclasses import dataclass

import numpy as np

from uav_planner.core.arrays import Floats, Floats1, Floats2, OutFloats1
from uav_planner.core.jit import kernel
from uav_planner.sim.world_shapes import (
    APEX,
    AXES,
    BOX,
    CENTRE,
    CYLINDER,
    HALF,
    KIND,
    SPHERE,
    centres_m,
    limits_m,
    velocities_m_s,
)

MAX_DEPTH = 64


@dataclass(frozen=True, eq=False)
class Tree:
    """Shapes that move together, as they are at time 0.

    Node 1 is the root, and node i has children 2i and 2i + 1. The second half of the nodes are the
    leaves, one for each shape in order; those left over have an inside-out box.
    """

    shapes: Floats2
    nodes_m: Floats2  # The lowest corner of each node's box, then the highest.
    velocity_m_s: Floats1

    def nearest(self, position_m: Floats, time_s: float) -> tuple[float, Floats]:
        """The signed distance to the nearest shape, and the nearest point of its surface."""
        travel_m = self.velocity_m_s * time_s
        point_m = np.zeros(3)
        return nearest_surface(self.shapes, self.nodes_m, position_m - travel_m, point_m), point_m + travel_m

    def distances_m(self, points_m: Floats) -> Floats:
        """The signed distance from each row, at time 0."""
        return _distances(self.shapes, self.nodes_m, np.ascontiguousarray(points_m, float))


def build_tree(shapes: Floats) -> Tree:
    """Halve each node's shapes across their widest spread, a whole level at a time."""
    count = len(shapes)
    leaves = 1 << (count - 1).bit_length()
    padded_m = np.full((leaves, 3), np.nan)  # NaN sorts last, so the spare leaves stay at the end.
    padded_m[:count] = centres_m(shapes)
    order = np.arange(leaves)[None]
    while order.shape[1] > 1:
        groups_m = padded_m[order]
        spread_m = np.fmax.reduce(groups_m, axis=1) - np.fmin.reduce(groups_m, axis=1)
        keys_m = groups_m[np.arange(len(order)), :, spread_m.argmax(axis=1)]
        order = np.take_along_axis(order, keys_m.argsort(axis=1, kind="stable"), axis=1)
        order = order.reshape(2 * len(order), -1)
    shapes = shapes[order[:count, 0]]

    low_m, high_m = np.full((2 * leaves, 3), np.inf), np.full((2 * leaves, 3), -np.inf)
    low_m[leaves : leaves + count], high_m[leaves : leaves + count] = limits_m(shapes)
    while leaves := leaves // 2:
        low_m[leaves : 2 * leaves] = low_m[2 * leaves : 4 * leaves].reshape(-1, 2, 3).min(axis=1)
        high_m[leaves : 2 * leaves] = high_m[2 * leaves : 4 * leaves].reshape(-1, 2, 3).max(axis=1)
    return Tree(shapes, np.hstack([low_m, high_m]), velocities_m_s(shapes)[0].copy())


@kernel
def gap_m2(nodes_m: Floats2, node: int, position_m: Floats1) -> float:
    """The squared distance to a node's box: 0 inside, inf if the node is empty."""
    total = 0.0
    for axis in range(3):
        gap = max(nodes_m[node, axis] - position_m[axis], position_m[axis] - nodes_m[node, axis + 3], 0.0)
        total += gap * gap
    return total


@kernel
def along_axis(shapes: Floats2, row: int, axis: int, x: float, y: float, z: float) -> float:
    """A world vector's component along one of a shape's own axes."""
    at = AXES + 3 * axis
    return shapes[row, at] * x + shapes[row, at + 1] * y + shapes[row, at + 2] * z


@kernel
def _on_box(
    x: float, y: float, z: float, hx: float, hy: float, hz: float
) -> tuple[float, float, float, bool]:
    """The nearest point of the surface, and whether (x, y, z) is inside."""
    out_x, out_y, out_z = abs(x) - hx, abs(y) - hy, abs(z) - hz
    out = max(out_x, out_y, out_z)
    if out > 0:
        return min(max(x, -hx), hx), min(max(y, -hy), hy), min(max(z, -hz), hz), False
    if out == out_x:
        return math.copysign(hx, x), y, z, True
    if out == out_y:
        return x, math.copysign(hy, y), z, True
    return x, y, math.copysign(hz, z), True


@kernel
def _on_triangle(x: float, y: float, hx: float, hy: float, apex: float) -> tuple[float, float]:
    corners_x, corners_y = (-hx, hx, apex, -hx), (-hy, -hy, hy, -hy)
    best, best_x, best_y, within = math.inf, x, y, True
    for edge in range(3):
        edge_x, edge_y = corners_x[edge + 1] - corners_x[edge], corners_y[edge + 1] - corners_y[edge]
        dx, dy = x - corners_x[edge], y - corners_y[edge]
        within &= edge_x * dy >= edge_y * dx
        share = min(max((dx * edge_x + dy * edge_y) / (edge_x * edge_x + edge_y * edge_y), 0.0), 1.0)
        dx, dy = dx - share * edge_x, dy - share * edge_y
        if dx * dx + dy * dy < best:
            best, best_x, best_y = dx * dx + dy * dy, x - dx, y - dy
    return (x, y) if within else (best_x, best_y)


@kernel
def _on_shape(shapes: Floats2, row: int, x: float, y: float, z: float) -> tuple[float, float, float, bool]:
    """As `_on_box`, for any shape, in its own frame."""
    kind, hx, hy, hz = shapes[row, KIND], shapes[row, HALF], shapes[row, HALF + 1], shapes[row, HALF + 2]
    if kind == BOX:
        return _on_box(x, y, z, hx, hy, hz)
    if kind == CYLINDER:
        radius = math.sqrt(x * x + y * y)
        rim, _, z, inside = _on_box(radius, 0.0, z, hx, math.inf, hz)
        return (x * rim / radius, y * rim / radius, z, inside) if radius else (rim, 0.0, z, inside)
    if kind == SPHERE:
        radius = math.sqrt(x * x + y * y + z * z)
        scale = hx / radius
        return (x * scale, y * scale, z * scale, radius < hx) if radius else (hx, 0.0, 0.0, True)
    x, y = _on_triangle(x, y, hx, hy, shapes[row, APEX])
    return x, y, 0.0, False


@kernel
def nearest_surface(shapes: Floats2, nodes_m: Floats2, position_m: Floats1, point_m: OutFloats1) -> float:
    """The signed distance to a tree's shapes. The nearest point of their surfaces goes in `point_m`."""
    leaves = len(nodes_m) // 2
    best = math.inf
    stack = np.empty(MAX_DEPTH, np.int64)
    stack[0], size = 1, 1
    while size:
        size -= 1
        node = stack[size]
        gap = gap_m2(nodes_m, node, position_m)
        if gap > 0 and math.sqrt(gap) >= best:
            continue
        if node < leaves:
            nearer = 2 * node + (
                gap_m2(nodes_m, 2 * node + 1, position_m) < gap_m2(nodes_m, 2 * node, position_m)
            )
            stack[size], stack[size + 1] = nearer ^ 1, nearer
            size += 2
            continue
        row = node - leaves
        dx = position_m[0] - shapes[row, CENTRE]
        dy = position_m[1] - shapes[row, CENTRE + 1]
        dz = position_m[2] - shapes[row, CENTRE + 2]
        x = along_axis(shapes, row, 0, dx, dy, dz)
        y = along_axis(shapes, row, 1, dx, dy, dz)
        z = along_axis(shapes, row, 2, dx, dy, dz)
        on_x, on_y, on_z, inside = _on_shape(shapes, row, x, y, z)
        dx, dy, dz = x - on_x, y - on_y, z - on_z
        distance = math.sqrt(dx * dx + dy * dy + dz * dz) * (-1.0 if inside else 1.0)
        if distance < best:
            best = distance
            for axis in range(3):
                at = AXES + axis
                offset = on_x * shapes[row, at] + on_y * shapes[row, at + 3] + on_z * shapes[row, at + 6]
                point_m[axis] = shapes[row, CENTRE + axis] + offset
    return best


@kernel
def _distances(shapes: Floats2, nodes_m: Floats2, points_m: Floats2) -> Floats1:
    distances_m, nearest_m = np.empty(len(points_m)), np.empty(3)
    for i in range(len(points_m)):
        distances_m[i] = nearest_surface(shapes, nodes_m, points_m[i], nearest_m)
    return distances_m

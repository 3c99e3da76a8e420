"""Small scenes, written as a scanner or a splat trainer would write them."""

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation
from scipy.special import logit

X, Y, Z = np.eye(3)
PILLARS_M = [(2.5, 2.2), (4.5, 4.4), (7.5, 2.0), (9.5, 4.2)]


def panels(outline_m=((0, 0), (12, 0), (12, 6), (0, 6)), pillars_m=PILLARS_M, height_m=3.0):
    """Walls and square pillars. A panel is a corner and two edges."""
    square_m = 0.2 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    loops_m = [np.array(outline_m, float).reshape(-1, 2), *(square_m + at_m for at_m in pillars_m)]
    return [
        (np.append(first_m, 0), np.append(second_m - first_m, 0), height_m * Z)
        for loop_m in loops_m
        for first_m, second_m in zip(loop_m, np.roll(loop_m, -1, axis=0), strict=True)
    ]


def level(z_m, x_m=(0, 12), y_m=(0, 6)):
    return np.array([x_m[0], y_m[0], z_m]), (x_m[1] - x_m[0]) * X, (y_m[1] - y_m[0]) * Y


ROOM = [*panels(), level(0), level(3)]


def points_on(panel, step_m):
    corner_m, first_m, second_m = panel
    u, v = np.meshgrid(*(np.linspace(0, 1, round(np.linalg.norm(edge) / step_m) + 1) for edge in panel[1:]))
    return corner_m + u.reshape(-1, 1) * first_m + v.reshape(-1, 1) * second_m


def cloud(scene, step_m=0.08):
    return np.concatenate([points_on(panel, step_m) for panel in scene])


def write_ply(path, fields, text=False):
    rows = np.column_stack(list(fields.values())).astype("<f4")
    header = [f"ply\nformat {'ascii' if text else 'binary_little_endian'} 1.0\nelement vertex {len(rows)}"]
    header += [f"property float {name}" for name in fields]
    body = "".join(" ".join(map(str, row)) + "\r\n" for row in rows).encode() if text else rows.tobytes()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("\n".join([*header, "end_header\n"]).encode() + body)
    return path


def write_cloud(path, points_m):
    return write_ply(path, dict(zip("xyz", points_m.T, strict=True)))


def write_mesh(path, scene, place=lambda points_m: points_m):
    corners_m = np.array([[at, at + u, at + u + v, at, at + u + v, at + v] for at, u, v in scene]).reshape(
        -1, 3
    )
    mesh = trimesh.Trimesh(place(corners_m), np.arange(len(corners_m)).reshape(-1, 3), process=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    mesh.export(path, path.suffix.lower()[1:])
    return path


def gaussians(centres, sigmas, opacity, turn=None):
    """The fields of a 3D Gaussian Splatting PLY. Its quaternions are not of unit length."""
    centres = np.reshape(centres, (-1, 3))
    x, y, z, w = 1.7 * (Rotation.identity() if turn is None else turn).as_quat()
    fields = dict(zip("xyz", centres.T, strict=True)) | {
        "f_dc_0": 0.3,
        "f_rest_0": 0,
        "opacity": logit(opacity),
    }
    fields |= {f"scale_{n}": np.log(sigma) for n, sigma in enumerate(sigmas)}
    fields |= {f"rot_{n}": value for n, value in enumerate((w, x, y, z))}
    return {name: np.broadcast_to(value, len(centres)) for name, value in fields.items()}


def merged(*groups):
    return {name: np.concatenate([group[name] for group in groups]) for name in groups[0]}


def splat(scene, scale_m=1.0, turn=None, step_m=0.2):
    """Flat Gaussians on each panel, in a frame that is turned and has `scale_m` to its unit."""
    turn = Rotation.identity() if turn is None else turn
    groups = []
    for panel in scene:
        u, v = (edge / np.linalg.norm(edge) for edge in panel[1:])
        flat = Rotation.from_matrix(np.column_stack([u, v, np.cross(u, v)]))
        sigmas = np.array([0.4 * step_m, 0.4 * step_m, 1e-4]) / scale_m
        groups.append(gaussians(turn.apply(points_on(panel, step_m)) / scale_m, sigmas, 0.9, turn * flat))
    return merged(*groups)

"""Fitting a SketchAdapter to strokes that were drawn for known paths."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from uav_planner.core.arrays import Floats
from uav_planner.core.errors import InputError
from uav_planner.core.messages import SketchAdapter
from uav_planner.core.viewpoint import directions, projection
from uav_planner.planning.sketch.adapter import LEVERS, adapt
from uav_planner.planning.sketch.gesture import Form, Gesture, mirror

PLS_COMPONENTS = 5
MLP_HIDDEN = 64
MIN_STROKES_OF_A_FORM = 8

_MLP_EPOCHS = 60
_MLP_UPDATES = 3000  # At least, so that a small set is not left unfitted.
_MLP_BATCH = 200


class Drawing(NamedTuple):
    gesture: Gesture
    path_m: Floats  # WAYPOINTS at equal steps, in the sketch frame.


def fit_adapter(
    drawings: Sequence[Drawing], kind: str, fallback: SketchAdapter | None = None
) -> SketchAdapter:
    """`kind` is pls or mlp. A form with too few strokes keeps the layers of `fallback`, of the same kind."""
    layers = []
    for form in Form:
        of_form = [drawing for drawing in drawings if drawing.gesture.form is form]
        if len(of_form) >= MIN_STROKES_OF_A_FORM:
            layers.append((_fit_mlp if kind == "mlp" else _fit_pls)(*_samples(of_form, form)))
        elif fallback is not None:
            layers.append((fallback.first[form], fallback.second[form]))
        else:
            raise InputError(
                f"an adapter needs {MIN_STROKES_OF_A_FORM} strokes of the form {form.name.lower()}"
            )
    first, second = (np.array(layer) for layer in zip(*layers, strict=True))
    return SketchAdapter(first, second, rectified=kind == "mlp")


def adapter_error_m(adapter: SketchAdapter, drawing: Drawing) -> float:
    """How far the adapter's projection passes from the path's points, RMS."""
    ranges_m = np.linalg.norm(drawing.path_m, axis=1, keepdims=True)
    misses_m = ranges_m * directions(adapt(adapter, drawing.gesture)) - drawing.path_m
    return float(np.sqrt(np.square(misses_m).sum(axis=1).mean()))


def _samples(drawings: Sequence[Drawing], form: Form) -> tuple[Floats, Floats]:
    strokes = np.array([gesture.bearings_rad for gesture, _ in drawings])
    targets = LEVERS * np.array(
        [
            mirror(projection(path_m)) if gesture.mirrored else projection(path_m)
            for gesture, path_m in drawings
        ]
    )
    if form is not Form.BACK:  # Left and right are alike.
        strokes, targets = (np.concatenate([values, mirror(values)]) for values in (strokes, targets))
    return strokes.reshape(len(strokes), -1), targets.reshape(len(targets), -1)


def _fit_pls(strokes: Floats, targets: Floats) -> tuple[Floats, Floats]:
    # A trace of noise, or identical strokes would leave fewer than five components to find.
    strokes = strokes + np.random.default_rng(0).normal(0, 1e-4, strokes.shape)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        pls = PLSRegression(PLS_COMPONENTS, scale=False).fit(strokes, targets)
    first = np.vstack([pls.x_rotations_, -strokes.mean(axis=0) @ pls.x_rotations_])
    return first, np.vstack([pls.y_loadings_.T, targets.mean(axis=0)])


def _fit_mlp(strokes: Floats, targets: Floats) -> tuple[Floats, Floats]:
    centre, epochs = strokes.mean(axis=0), max(_MLP_EPOCHS, _MLP_UPDATES // (len(strokes) // _MLP_BATCH + 1))
    mlp = MLPRegressor(
        hidden_layer_sizes=(MLP_HIDDEN,), max_iter=epochs, n_iter_no_change=epochs, random_state=0
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # It stops at a set number of epochs.
        mlp.fit(strokes - centre, targets)
    (into, out_of), (hidden_bias, bias) = mlp.coefs_, mlp.intercepts_
    return np.vstack([into, hidden_bias - centre @ into]), np.vstack([out_of, bias])

// Where a tap sends the vehicle. A goal starts at the vehicle's own height. Each result is {goalM} or {reason}.

const FINGER_CELLS = 1; // The nearest surface this close to the tap counts, so that a thin pole can be hit.
const LEAST_TRIP_M = 0.5;
const FURTHEST_M = 60;

export function goalOnImage(frame, [u, v], [x, y, z], { stand_off_m, trusted_range_m }) {
  if (Math.min(u, v) < 0 || Math.max(u, v) > 1) return { reason: "that is off the image" };
  const depthM = nearestDepthM(frame, Math.floor(u * frame.width), Math.floor(v * frame.height));
  if (Number.isNaN(depthM)) return { reason: "the camera has no depth there" };
  const ray = frame.camera.ray([u, v]);
  const reachM = depthM === Infinity ? trusted_range_m : depthM;
  const [dx, dy] = [x, y].map((from, axis) => frame.camera.positionM[axis] + reachM * ray[axis] - from);
  const tripM = Math.hypot(dx, dy) - stand_off_m;
  if (tripM < LEAST_TRIP_M)
    return { reason: `that is too near: a goal stands ${stand_off_m} m off the surface` };
  const share = tripM / Math.hypot(dx, dy);
  return { goalM: [x + share * dx, y + share * dy, z] };
}

/** Where a ray of the 3D view meets the vehicle's level, so that the goal appears under the finger. */
export function goalOnRay(originM, direction, [x, y, z]) {
  const along = (z - originM[2]) / direction[2];
  const goalM = [originM[0] + along * direction[0], originM[1] + along * direction[1], z];
  return along > 0 && Math.hypot(goalM[0] - x, goalM[1] - y) < FURTHEST_M
    ? { goalM }
    : { reason: "that is too far away" };
}

function nearestDepthM(frame, column, row) {
  const depthsM = [];
  for (let j = Math.max(row - FINGER_CELLS, 0); j <= Math.min(row + FINGER_CELLS, frame.height - 1); j++) {
    for (
      let i = Math.max(column - FINGER_CELLS, 0);
      i <= Math.min(column + FINGER_CELLS, frame.width - 1);
      i++
    ) {
      depthsM.push(frame.depthOf(frame.codes[j * frame.width + i]));
    }
  }
  const known = depthsM.filter((depthM) => !Number.isNaN(depthM));
  return known.length ? Math.min(...known) : NaN;
}

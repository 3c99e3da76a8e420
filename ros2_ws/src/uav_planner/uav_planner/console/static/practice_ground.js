// The ground on which a practice path is shown: the same posts stand in every view, to take bearings by.

import { distanceM } from "./camera.js";
import { element } from "./dom.js";
import { COLOURS } from "./palette.js";
import * as shapes from "./shapes.js";

export const FLOOR_M = -1.5;
const POST_X_M = 4;
const POST_TOP_M = 1;
const POSTS = [
  [3, "#ff7b72"],
  [1.5, "#ffc247"],
  [0, "#d8dee6"],
  [-1.5, "#4db8ff"],
  [-3, "#c792ff"],
];

const postLine = (y) => [
  [POST_X_M, y, FLOOR_M],
  [POST_X_M, y, POST_TOP_M],
];

/** For the camera's view, which never shows the path: it would only be traced. */
export const GROUND_LINES = [
  ...shapes
    .gridLines([1, -8, FLOOR_M], [8, 8])
    .map((pointsM) => ({ pointsM, colour: COLOURS.grid, width: 1 })),
  ...POSTS.map(([y, colour]) => ({ pointsM: postLine(y), colour, width: 7 })),
];

export function ground() {
  const posts = POSTS.map(([y, colour]) => shapes.tube(postLine(y), colour, 0.04));
  return shapes.group([shapes.lines(shapes.gridLines([-3, -5, FLOOR_M], [6, 5]), COLOURS.grid), ...posts]);
}

/** With a curtain down to the floor, which shows its height. */
export function pathOnGround(pathM) {
  const drops = pathM
    .filter((_, i) => i % 6 === 0)
    .map(([x, y, z]) => [
      [x, y, z],
      [x, y, FLOOR_M],
    ]);
  const shadow = pathM.map(([x, y]) => [x, y, FLOOR_M]);
  return shapes.group([
    shapes.lines([...drops, shadow], "#1f7a5e"),
    shapes.tube(pathM, COLOURS.preview),
    shapes.pin(pathM.at(-1), FLOOR_M, COLOURS.preview),
  ]);
}

export function drawDiagrams(pathM) {
  const above = ([x, y]) => [-y, -x];
  element("from-above").replaceChildren(
    ...shapes.gridLines([-2, -5, 0], [5, 5]).map((ends) => polyline(ends.map(above), COLOURS.grid, 1)),
    ...POSTS.map(([y, colour]) => dot(above([POST_X_M, y]), colour, 10)),
    ...route(pathM.map(above)),
  );
  const stepM = distanceM(pathM[0], pathM[1]);
  element("from-beside").replaceChildren(
    ...[-1, -0.5, 0, 0.5, 1].map((z) =>
      polyline(
        [
          [-2, z],
          [5, z],
        ],
        z ? COLOURS.grid : COLOURS.clear,
        1,
      ),
    ),
    ...route(pathM.map(([, , z], i) => [i * stepM, -z])),
  );
}

const route = (points) => [
  polyline(points, COLOURS.preview, 4),
  dot(points.at(-1), COLOURS.preview, 12),
  dot(points[0], COLOURS.vehicle, 14),
];

const dot = (point, colour, size) => polyline([point, point], colour, size);

function polyline(points, colour, width) {
  const line = document.createElementNS("http://www.w3.org/2000/svg", "polyline");
  line.setAttribute("points", points.join(" "));
  line.setAttribute("stroke", colour);
  line.setAttribute("stroke-width", width);
  return line;
}

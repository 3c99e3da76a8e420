// What the 3D view is made of. Lengths are metres in odom.

import { COLOURS, heightRgb } from "./palette.js";
import * as THREE from "./vendor/three.js";

const CLOUD_POINT_M = 0.2; // three.js scales a point as if the view were 90 degrees wide.
const CLOUD_BELOW_M = 1.6;
const CLOUD_ABOVE_M = 1.0; // Higher points are left out, or a ceiling would hide the flight.
const MAX_GRID_LINES = 200;

const materials = new Map();

/** Kept for good: with the last material of its kind goes a compiled shader. */
function material(Kind, options) {
  const key = JSON.stringify([Kind.name, options]);
  if (!materials.has(key)) materials.set(key, new Kind(options));
  return materials.get(key);
}

const solid = (geometry, color) => new THREE.Mesh(geometry, material(THREE.MeshBasicMaterial, { color }));
const attribute = (values) => new THREE.BufferAttribute(Float32Array.from(values), 3);

export const group = (parts) => parts.reduce((whole, part) => whole.add(part), new THREE.Group());

export function lines(pathsM, color) {
  const ends = pathsM.flatMap((pathM) => pathM.slice(1).flatMap((pointM, i) => [...pathM[i], ...pointM]));
  const geometry = new THREE.BufferGeometry().setAttribute("position", attribute(ends));
  return new THREE.LineSegments(geometry, material(THREE.LineBasicMaterial, { color }));
}

export function tube(pathM, colour, radiusM = 0.045) {
  if (pathM.length < 2) return group([]);
  const curve = new THREE.CatmullRomCurve3(pathM.map((pointM) => new THREE.Vector3(...pointM)));
  return solid(new THREE.TubeGeometry(curve, Math.min(pathM.length, 100), radiusM, 5), colour);
}

/** A ball on a plumb line, by which its place can be judged. */
export function pin([x, y, z], floorM, colour) {
  const ball = solid(new THREE.SphereGeometry(0.13, 12, 8).translate(x, y, z), colour);
  return group([
    ball,
    lines(
      [
        [
          [x, y, z],
          [x, y, floorM],
        ],
      ],
      colour,
    ),
  ]);
}

export function candidates(all) {
  const paths = (wanted) => all.filter(({ isClear }) => !!isClear === wanted).map(({ pathM }) => pathM);
  return group([lines(paths(true), COLOURS.clear), lines(paths(false), COLOURS.blocked)]);
}

export function cloud(flatM, heightM) {
  const [positions, colours] = [[], []];
  for (let i = 0; i < flatM.length; i += 3) {
    const share = (flatM[i + 2] - heightM + CLOUD_BELOW_M) / (CLOUD_BELOW_M + CLOUD_ABOVE_M);
    if (share > 1) continue;
    positions.push(flatM[i], flatM[i + 1], flatM[i + 2]);
    for (const value of heightRgb(share)) colours.push((value / 255) ** 2.2); // To linear light.
  }
  const geometry = new THREE.BufferGeometry();
  geometry.setAttribute("position", attribute(positions)).setAttribute("color", attribute(colours));
  return new THREE.Points(
    geometry,
    material(THREE.PointsMaterial, { size: CLOUD_POINT_M, vertexColors: true }),
  );
}

/** Facing +x. */
export function vehicle(radiusM) {
  const [armM, rotorM] = [0.43 * radiusM, 0.38 * radiusM];
  const rotors = [
    [1, 1],
    [1, -1],
    [-1, 1],
    [-1, -1],
  ].map(([x, y]) =>
    solid(new THREE.TorusGeometry(rotorM, 0.018, 4, 16).translate(x * armM, y * armM, 0), COLOURS.vehicle),
  );
  const nose = new THREE.ConeGeometry(0.07, 0.24, 8).rotateZ(-Math.PI / 2).translate(radiusM, 0, 0);
  return group([...rotors, solid(nose, COLOURS.fence)]);
}

/** The lines of a floor, a metre apart unless it is very large. */
export function gridLines([x0, y0, z], [x1, y1]) {
  const stepM = Math.ceil(Math.max(x1 - x0, y1 - y0) / MAX_GRID_LINES);
  const marks = (from, to) =>
    Array.from(
      { length: Math.floor(to / stepM) - Math.ceil(from / stepM) + 1 },
      (_, i) => (Math.ceil(from / stepM) + i) * stepM,
    );
  return [
    ...marks(x0, x1).map((x) => [
      [x, y0, z],
      [x, y1, z],
    ]),
    ...marks(y0, y1).map((y) => [
      [x0, y, z],
      [x1, y, z],
    ]),
  ];
}

export function fence([low, high]) {
  const corners = [
    [low[0], low[1]],
    [high[0], low[1]],
    [high[0], high[1]],
    [low[0], high[1]],
  ];
  const ring = (z) => [...corners, corners[0]].map((corner) => [...corner, z]);
  const posts = corners.map((corner) => [
    [...corner, low[2]],
    [...corner, high[2]],
  ]);
  return group([
    lines(gridLines(low, high), COLOURS.grid),
    lines([ring(low[2]), ring(high[2]), ...posts], COLOURS.fence),
  ]);
}

// Undoes packing.py.

import { Camera } from "./camera.js";

const UNKNOWN_CODE = 0;
const FAR_CODE = 255;

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

/** x, y, z, x, y, z, ... in metres. */
export function unpackFlat({ corner_m, step_m, steps }) {
  return Float32Array.from(
    new Uint16Array(bytesOf(steps).buffer),
    (step, i) => corner_m[i % 3] + step * step_m,
  );
}

export function unpackPath(packed) {
  const flat = unpackFlat(packed);
  return Array.from({ length: flat.length / 3 }, (_, i) => [...flat.subarray(3 * i, 3 * i + 3)]);
}

export function unpackCandidates({ points, clear }) {
  const all = unpackPath(points);
  const length = all.length / clear.length;
  return clear.map((isClear, i) => ({ pathM: all.slice(i * length, (i + 1) * length), isClear }));
}

export function unpackFrame({ stamp_ns, epoch, size, range_m: [nearestM, furthestM], codes, camera }) {
  return {
    stampNs: stamp_ns,
    epoch,
    width: size[0],
    height: size[1],
    codes: bytesOf(codes),
    camera: new Camera(camera),
    /** NaN if unknown, and Infinity if nothing is in range. */
    depthOf(code) {
      if (code === UNKNOWN_CODE) return NaN;
      return code === FAR_CODE
        ? Infinity
        : nearestM * (furthestM / nearestM) ** ((code - 1) / (FAR_CODE - 2));
    },
  };
}

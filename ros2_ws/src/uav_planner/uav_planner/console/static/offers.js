// Whatever sets the vehicle moving is first an offer, which the operator confirms or discards.
// An offer has: text; level; verb, the confirming button's; command, [name, content] or none if it cannot be
// confirmed; lifeMs, after which it is withdrawn; and what to draw of it.

import { distanceM } from "./camera.js";
import { unpackCandidates, unpackPath } from "./unpack.js";

const QUESTION_MS = 8000;
const ANSWER_MS = 5000;
const SHORTEST_M = 0.5;

export const question = (text, verb, command) => ({
  text,
  level: "warn",
  verb,
  command: [command],
  lifeMs: QUESTION_MS,
});

export const awaitedSketch = (drawing) => ({
  ...drawing,
  text: "Planning…",
  verb: "Fly",
  lifeMs: ANSWER_MS,
  lapseText: "no answer from the sketcher",
});

export function sketchOffer({ frame, frozenMs, stroke, number }, { path, candidates, reason }) {
  const pathM = unpackPath(path);
  const offer = { frame, frozenMs, stroke, verb: "Fly", pathM, candidates: unpackCandidates(candidates) };
  if (!pathM.length) return { ...offer, text: `No path: ${reason}`, level: "error" };
  if (pathM.length === 2) {
    return { ...offer, verb: "Turn", text: `No path: ${reason}`, level: "warn", command: ["fly", { number }] };
  }
  return resized({ ...offer, number, reason, wholeM: pathM }, 0);
}

// A sketch's offer, with about `changeM` more of its path.
export function resized(offer, changeM) {
  const { wholeM, number, reason } = offer;
  const stepM = lengthOf(wholeM) / (wholeM.length - 1);
  const wanted = offer.pathM.length + Math.round(changeM / stepM);
  const pathM = wholeM.slice(0, Math.max(wanted, Math.ceil(SHORTEST_M / stepM) + 1));
  const isWhole = pathM.length === wholeM.length;
  const summary = `Path of ${lengthOf(pathM).toFixed(1)} m, ${climbText(pathM.at(-1)[2] - pathM[0][2])}`;
  const isCut = isWhole && reason;
  const text = isCut ? `${summary}. ${reason[0].toUpperCase()}${reason.slice(1)}` : summary;
  const command = ["fly", { number, length_m: isWhole ? 0 : lengthOf(pathM) }];
  return { ...offer, pathM, text, level: isCut ? "warn" : "good", command };
}

const lengthOf = (pathM) => pathM.slice(1).reduce((sum, pointM, i) => sum + distanceM(pointM, pathM[i]), 0);

export function goalOffer(goalM, fromM, epoch, [low, high]) {
  const offer = { goalM, fromM, epoch, verb: "Fly" };
  const text = `Goal ${distanceM(goalM, fromM).toFixed(1)} m away, ${climbText(goalM[2] - fromM[2])}`;
  if (goalM.some((value, axis) => value < low[axis] || value > high[axis])) {
    return { ...offer, text: `${text}: outside the geofence`, level: "error" };
  }
  return { ...offer, text, level: "good", command: ["go_to", { position_m: goalM, epoch }] };
}

export function climbText(riseM) {
  return Math.abs(riseM) < 0.15 ? "level" : `${Math.abs(riseM).toFixed(1)} m ${riseM > 0 ? "up" : "down"}`;
}

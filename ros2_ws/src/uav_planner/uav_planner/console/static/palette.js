// Depth is warm when near and dark when far, which leaves green, blue and white for what is drawn over it.

export const COLOURS = {
  view: "#10151c",
  grid: "#334050",
  fence: "#c9952f",
  vehicle: "#ffffff",
  stroke: "#ffffff",
  preview: "#35f2b0",
  plan: "#4db8ff",
  clear: "#b9dcf5",
  blocked: "#e5544b",
};

export const FAR_RGB = [9, 13, 34];
export const SCALE_M = [0.4, 16];

const DEPTH_STOPS = [
  [255, 246, 190],
  [253, 184, 96],
  [240, 112, 84],
  [186, 62, 118],
  [112, 48, 138],
  [46, 40, 104],
];
const HEIGHT_STOPS = [
  [52, 58, 92],
  [128, 74, 150],
  [226, 104, 110],
  [253, 196, 120],
];

function ramp(stops, share) {
  const at = Math.min(Math.max(share, 0), 1) * (stops.length - 1);
  const below = Math.min(Math.floor(at), stops.length - 2);
  return stops[below].map((value, i) => value + (at - below) * (stops[below + 1][i] - value));
}

export const depthShare = (depthM) => Math.log(depthM / SCALE_M[0]) / Math.log(SCALE_M[1] / SCALE_M[0]);
export const depthRgb = (depthM) => (depthM === Infinity ? FAR_RGB : ramp(DEPTH_STOPS, depthShare(depthM)));
export const heightRgb = (share) => ramp(HEIGHT_STOPS, share);
export const DEPTH_GRADIENT = `linear-gradient(to right, ${DEPTH_STOPS.map((rgb) => `rgb(${rgb})`)})`;

// The depth image, and what is drawn over it.

import { distanceM } from "./camera.js";
import { element, span } from "./dom.js";
import { COLOURS, DEPTH_GRADIENT, FAR_RGB, depthRgb, depthShare } from "./palette.js";

const NEAR_M = 0.15; // Nearer points are not drawn.
const HOOP_STEP_M = 0.4;
const FIRST_HOOP_M = 0.9;

export class DepthView {
  constructor() {
    this.picture = element("picture");
    this.image = element("depth").getContext("2d");
    this.overlay = element("overlay").getContext("2d");
    this.content = {};
    this.marks = [];
    new ResizeObserver(() => this.#resize()).observe(this.picture);
    fillScale();
  }

  /**
   * Any of: frame; camera, if there is no frame; lines [{pointsM, colour, width}];
   * tunnel {pathM, colour, radiusM}; goal {pointM, colour, radiusM}; stroke.
   */
  show(content) {
    const { frame, camera, lines, tunnel, goal, stroke } = content;
    const marks = [frame, camera, lines, tunnel?.pathM, goal?.pointM, stroke, stroke?.length];
    if (marks.every((mark, i) => mark === this.marks[i])) return;
    this.marks = marks;
    if (frame !== this.content.frame) this.#paintDepth(frame);
    this.content = content;
    this.camera = frame?.camera ?? camera;
    if (this.camera) this.picture.style.setProperty("--aspect", this.camera.aspect.toFixed(3));
    this.#paintOverlay();
  }

  #paintDepth(frame) {
    const { canvas } = this.image;
    if (!frame) return this.image.clearRect(0, 0, canvas.width, canvas.height);
    if (canvas.width !== frame.width || canvas.height !== frame.height) {
      [canvas.width, canvas.height] = [frame.width, frame.height];
    }
    this.colours ??= colourTable(frame);
    const pixels = new Uint32Array(frame.codes.length);
    for (let i = 0; i < pixels.length; i++) pixels[i] = this.colours[frame.codes[i]];
    this.image.putImageData(new ImageData(new Uint8ClampedArray(pixels.buffer), frame.width), 0, 0);
  }

  #resize() {
    const scale = Math.min(devicePixelRatio, 2);
    [this.width, this.height] = [this.picture.clientWidth, this.picture.clientHeight];
    Object.assign(this.overlay.canvas, { width: this.width * scale, height: this.height * scale });
    this.overlay.scale(scale, scale);
    this.#paintOverlay();
  }

  #paintOverlay() {
    const { lines = [], tunnel, goal, stroke } = this.content;
    this.overlay.clearRect(0, 0, this.width, this.height);
    if (this.camera) {
      for (const { pointsM, colour, width } of lines) this.#trace(this.#projected(pointsM), colour, width);
      this.#horizon();
    }
    if (stroke) this.#trace(stroke, COLOURS.stroke, 4);
    if (this.camera && tunnel) this.#tunnel(tunnel);
    if (this.camera && goal) this.#hoop(goal.pointM, goal.radiusM, goal.colour, 4);
  }

  #horizon() {
    const context = this.overlay;
    const ends = [0, 1].map((u) => [u, this.camera.horizonV(u)]);
    context.setLineDash([8, 10]);
    this.#trace(ends, "#ffffffcc", 1);
    context.setLineDash([]);
    Object.assign(context, {
      font: "600 12px system-ui, sans-serif",
      fillStyle: "#fff",
      strokeStyle: "#000a",
      lineWidth: 3,
    });
    for (const paint of ["strokeText", "fillText"]) context[paint]("level", 8, ends[0][1] * this.height - 6);
  }

  /** A path that leads straight away projects to a dot, so it is shown as hoops of the vehicle's size. */
  #tunnel({ pathM, colour, radiusM }) {
    this.#trace(this.#projected(pathM), colour, 3);
    let sinceM = Infinity;
    for (let i = pathM.length - 1; i > 0; i--) {
      if (sinceM >= HOOP_STEP_M && this.camera.project(pathM[i])[2] > FIRST_HOOP_M) {
        this.#hoop(pathM[i], radiusM, colour, i === pathM.length - 1 ? 4 : 1.5);
        sinceM = 0;
      }
      sinceM += distanceM(pathM[i], pathM[i - 1]);
    }
  }

  #hoop(centreM, radiusM, colour, width) {
    const [u, v, depthM] = this.camera.project(centreM);
    if (depthM < radiusM * 2) return;
    const radiusPx = Math.max((radiusM / depthM) * this.camera.fx * this.width, 6);
    this.overlay.beginPath();
    this.overlay.arc(u * this.width, v * this.height, radiusPx, 0, 2 * Math.PI);
    this.#ink(colour, width);
  }

  #projected(pointsM) {
    return pointsM.map((pointM) => this.camera.project(pointM)).map((at) => (at[2] > NEAR_M ? at : null));
  }

  /** A null among the points is a gap. */
  #trace(pointsUv, colour, width) {
    this.overlay.beginPath();
    pointsUv.forEach((at, i) => {
      if (at) this.overlay[pointsUv[i - 1] ? "lineTo" : "moveTo"](at[0] * this.width, at[1] * this.height);
    });
    this.#ink(colour, width);
  }

  /** With a dark edge, which shows on any depth. */
  #ink(colour, width) {
    for (const [strokeStyle, lineWidth] of [
      ["#0008", width + 2],
      [colour, width],
    ]) {
      Object.assign(this.overlay, { strokeStyle, lineWidth, lineCap: "round", lineJoin: "round" }).stroke();
    }
  }
}

/** A pixel for each code. Unknown is transparent, so the hatching behind shows through. */
function colourTable(frame) {
  const table = new Uint8ClampedArray(4 * 256);
  for (let code = 0; code < 256; code++) {
    const depthM = frame.depthOf(code);
    if (!Number.isNaN(depthM)) table.set([...depthRgb(depthM), 255], 4 * code);
  }
  return new Uint32Array(table.buffer);
}

function fillScale() {
  element("scale-bar").style.background = DEPTH_GRADIENT;
  document.querySelector(".swatch.far").style.background = `rgb(${FAR_RGB})`;
  for (const depthM of [0.5, 1, 2, 4, 8]) {
    const mark = span(`${depthM} m`);
    Object.assign(mark.style, { left: `${100 * depthShare(depthM)}%`, color: depthM < 3 ? "#000" : "#fff" });
    element("scale-bar").append(mark);
  }
}

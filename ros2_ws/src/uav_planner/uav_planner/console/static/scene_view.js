// The 3D view. It follows the vehicle from behind until it is dragged, and draws only when something changed.

import { element } from "./dom.js";
import { COLOURS } from "./palette.js";
import * as THREE from "./vendor/three.js";

const BEHIND_M = 3.2;
const ABOVE_M = 3.8;
const AHEAD_M = 1.8;
const TAP_PX = 8;
const FRAME_MS = 20;
const REST_PER_OVERRUN = 5;
const LONGEST_REST_MS = 1000;

export class SceneView {
  /** `onTap(rayOrigin, rayDirection)` is told of a tap that was not a drag. */
  constructor(onTap) {
    const canvas = element("scene");
    this.scene = new THREE.Scene();
    this.scene.fog = new THREE.Fog(COLOURS.view, 12, 45);
    this.camera = new THREE.PerspectiveCamera(55, 1, 0.1, 200);
    this.camera.up.set(0, 0, 1);
    this.parts = new Map();
    this.isFollowing = true;
    this.isPaused = false;
    this.restUntilMs = 0;
    try {
      this.renderer = new THREE.WebGLRenderer({ canvas });
    } catch {
      return; // No WebGL. The vehicle can be flown without this view.
    }
    this.renderer.setClearColor(COLOURS.view);
    this.renderer.setPixelRatio(Math.min(devicePixelRatio, 1.5));
    this.controls = new THREE.OrbitControls(this.camera, canvas);
    Object.assign(this.controls, { enablePan: false, minDistance: 2, maxDistance: 40 });
    this.controls.addEventListener("change", () => this.#invalidate());
    canvas.addEventListener("webglcontextrestored", () => this.#invalidate());
    new ResizeObserver(() => this.#resize(canvas)).observe(canvas);
    this.#listen(canvas, onTap);
    this.follow({ position_m: [0, 0, 0], yaw_rad: 0 });
  }

  get works() {
    return !!this.renderer;
  }

  /** Show `build(source)` under this name, or nothing if there is no source. The same source is built once. */
  set(name, source, build) {
    const former = this.parts.get(name);
    if ((former?.source ?? null) === (source ?? null)) return former?.object;
    former?.object?.removeFromParent().traverse((part) => part.geometry?.dispose());
    const object = source ? build(source) : undefined;
    if (object) this.scene.add(object);
    this.parts.set(name, { source, object });
    this.#invalidate();
    return object;
  }

  /** Draw the next frame, even if it would have rested. */
  hurry() {
    this.restUntilMs = this.drawnMs = 0;
  }

  clear() {
    for (const name of this.parts.keys()) this.set(name, null);
    this.isPaused = false;
    this.setFollowing(true);
  }

  follow({ position_m: [x, y, z], yaw_rad: yawRad }) {
    this.pose = { position_m: [x, y, z], yaw_rad: yawRad };
    if (!this.works) return;
    const ahead = new THREE.Vector3(Math.cos(yawRad), Math.sin(yawRad), 0);
    const target = new THREE.Vector3(x, y, z).addScaledVector(ahead, AHEAD_M);
    if (this.isFollowing) {
      const back = Math.max(1, 0.9 / this.camera.aspect); // A narrow pane needs a longer view.
      this.camera.position.set(x, y, z + back * ABOVE_M).addScaledVector(ahead, -back * BEHIND_M);
    } else this.camera.position.add(target).sub(this.controls.target);
    this.controls.target.copy(target);
    this.controls.update();
  }

  setFollowing(isFollowing) {
    this.isFollowing = isFollowing;
    element("follow").hidden = isFollowing;
    if (isFollowing && this.pose) this.follow(this.pose);
  }

  #listen(canvas, onTap) {
    let press = null;
    const hasMoved = (event) =>
      Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > TAP_PX;
    const letGo = () => {
      press = null;
      this.setFollowing(false);
    };
    canvas.addEventListener("pointerdown", (event) =>
      event.isPrimary && event.button === 0 ? (press = event) : letGo(),
    );
    canvas.addEventListener("pointermove", (event) => press && hasMoved(event) && letGo());
    canvas.addEventListener("pointercancel", () => (press = null));
    canvas.addEventListener("wheel", letGo, { passive: true });
    canvas.addEventListener("pointerup", ({ offsetX, offsetY }) => {
      if (!press) return;
      press = null;
      const at = new THREE.Vector3(
        (2 * offsetX) / canvas.clientWidth - 1,
        1 - (2 * offsetY) / canvas.clientHeight,
        0,
      );
      onTap(this.camera.position.toArray(), at.unproject(this.camera).sub(this.camera.position).toArray());
    });
    element("follow").addEventListener("click", () => this.setFollowing(true));
  }

  #resize({ clientWidth, clientHeight }) {
    if (!clientWidth || !clientHeight) return;
    this.renderer.setSize(clientWidth, clientHeight, false);
    this.camera.aspect = clientWidth / clientHeight;
    this.camera.updateProjectionMatrix();
    this.follow(this.pose);
    this.#invalidate();
    this.hurry();
  }

  #invalidate() {
    this.hasChanged = true;
    this.#requestFrame();
  }

  #requestFrame() {
    if (this.works) this.request ||= requestAnimationFrame(() => this.#frame());
  }

  /** Without a GPU a drawing overruns its frame. It then rests, so that the pen and the heartbeat come first. */
  #frame() {
    const nowMs = performance.now();
    if (this.drawnMs) {
      this.restUntilMs =
        nowMs + Math.min(REST_PER_OVERRUN * (nowMs - this.drawnMs - FRAME_MS), LONGEST_REST_MS);
      this.drawnMs = 0;
    }
    this.request = 0;
    if (!this.hasChanged) return;
    this.#requestFrame(); // To try again, or to time this drawing.
    if (this.isPaused || nowMs < this.restUntilMs) return;
    [this.hasChanged, this.drawnMs] = [false, nowMs];
    this.renderer.render(this.scene, this.camera);
  }
}

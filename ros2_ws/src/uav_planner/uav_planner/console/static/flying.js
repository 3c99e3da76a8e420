// The flying mode: strokes and taps become offers, and the two views show the flight.

import { distanceM } from "./camera.js";
import { goalOnImage, goalOnRay } from "./goals.js";
import { awaitedSketch, goalOffer, sketchOffer } from "./offers.js";
import { COLOURS } from "./palette.js";
import * as shapes from "./shapes.js";

const JITTER_M = 0.1;
const JITTER_RAD = 0.04;
const HOVERING_M_S = 0.15;

export class Flying {
  constructor(app) {
    this.app = app;
    this.drawing = null; // While the pen is down: the frozen frame, and the stroke so far.
    this.strokes = 0;
    this.isImageFirst = false;
  }

  begin() {
    this.app.setOffer(null);
    this.drawing = { frame: this.app.live.frame, frozenMs: performance.now(), stroke: [] };
  }

  move(stroke) {
    this.drawing.stroke = stroke;
  }

  cancel() {
    this.drawing = null;
  }

  stroke(stroke, liftedMs) {
    const drawn = { ...this.drawing, stroke, liftedMs, number: ++this.strokes };
    this.drawing = null;
    this.app.link.send("preview", {
      number: drawn.number,
      frame_stamp_ns: drawn.frame?.stampNs ?? 0,
      points_uv: stroke,
    });
    this.app.setOffer(awaitedSketch(drawn));
  }

  tap(pointUv) {
    const { frame } = this.drawing;
    this.drawing = null;
    if (!frame || !this.app.status.depth_is_live) return this.app.notify("no goal: there is no live depth");
    this.#offerGoal((fromM) => goalOnImage(frame, pointUv, fromM, this.app.settings), frame.epoch);
  }

  tapScene(originM, direction) {
    this.#offerGoal((fromM) => goalOnRay(originM, direction, fromM), this.app.status.vehicle?.epoch);
  }

  raiseGoal(riseM) {
    const {
      goalM: [x, y, z],
      fromM,
      epoch,
    } = this.app.offer;
    this.app.setOffer(goalOffer([x, y, z + riseM], fromM, epoch, this.app.settings.fence_m));
  }

  /** The image is painted a frame before the 3D view, which is slow without a GPU. The benchmark reads both times. */
  async hearSketch(sketch) {
    const awaited = this.app.offer;
    if (awaited?.number !== sketch.number) return;
    this.app.setOffer(sketchOffer(awaited, sketch));
    this.isImageFirst = true;
    await painted();
    performance.measure("pen_up_to_preview", { start: awaited.liftedMs });
    this.isImageFirst = false;
    this.app.render();
    this.app.sceneView.hurry();
    await painted();
    performance.measure("pen_up_to_3d", { start: awaited.liftedMs });
    document.body.dataset.previews = sketch.number;
  }

  headline() {
    const { vehicle, task, readings } = this.app.status;
    if (task?.status === "active") return { text: `Flying: ${task.remaining_m.toFixed(1)} m to go` };
    if (vehicle?.phase === "disarmed")
      return { text: "On the ground. Take off when the space around is clear" };
    if (vehicle?.phase === "pilot") return { text: "The pilot or PX4 is flying. Engage to take over" };
    if (vehicle?.phase !== "flying") return { text: readings.vehicle.text, level: readings.vehicle.level };
    if (!task || task.status === "idle")
      return { text: "Hovering. Draw a path from the bottom edge, or tap a goal" };
    return { text: readings.task.text, level: task.has_reason ? "warn" : "good" };
  }

  /** What the depth view shows. */
  picture() {
    const { live, offer, status, settings } = this.app;
    const held = this.drawing ?? (offer?.frozenMs ? offer : null);
    const radiusM = settings.radius_m;
    const [pathM, colour] = offer?.pathM ? [offer.pathM, COLOURS.preview] : [live.plan, COLOURS.plan];
    const goalM = offer?.goalM ?? this.#activeGoalM();
    const content = {
      frame: held ? held.frame : live.frame,
      stroke: held?.stroke,
      tunnel: pathM && { pathM, colour, radiusM },
      goal: goalM && { pointM: goalM, colour: offer?.goalM ? COLOURS.preview : COLOURS.plan, radiusM },
    };
    if (!status.depth_is_live)
      return { content, state: "stale", label: live.frame ? "Depth has stopped" : "Waiting for depth" };
    if (!held) return { content, state: "live", label: "Live" };
    const ageS = Math.floor((performance.now() - held.frozenMs) / 1000);
    return { content, state: "frozen", label: ageS < 2 ? "Frozen" : `Frozen ${ageS} s ago` };
  }

  /** Fill the 3D view, and say how fresh it is. */
  furnish(view) {
    const { live, offer, status, settings } = this.app;
    const pose = (this.pose = steadied(this.pose, status.vehicle?.pose));
    // A hovering vehicle's map can wait while the preview is on its way.
    view.isPaused =
      this.isImageFirst || (!!(this.drawing || offer?.lapseText) && status.task?.status !== "active");
    const floorM = settings.fence_m[0][2];
    if (pose) view.follow(pose);
    view.set("ground", settings.fence_m, shapes.fence);
    view.set("cloud", live.cloud, (flatM) => shapes.cloud(flatM, pose?.position_m[2] ?? Infinity));
    view.set("candidates", offer?.candidates ?? live.candidates, shapes.candidates);
    view.set("plan", live.plan, (pathM) => shapes.tube(pathM, COLOURS.plan));
    view.set("sketched", live.sketched, (pathM) => shapes.tube(pathM, COLOURS.preview, 0.02));
    view.set("offer", offer?.pathM ?? offer?.goalM, () => {
      view.hurry();
      const pathM = offer.pathM ?? [offer.goalM];
      const end = pathM.length ? [shapes.pin(pathM.at(-1), floorM, COLOURS.preview)] : [];
      return shapes.group([shapes.tube(pathM, COLOURS.preview), ...end]);
    });
    const goalM = this.#activeGoalM();
    view.set("goal", goalM?.join(), () => shapes.pin(goalM, floorM, COLOURS.plan));
    const vehicle = view.set("vehicle", pose && settings.radius_m, shapes.vehicle);
    vehicle?.position.fromArray(pose.position_m);
    vehicle?.rotation.set(0, 0, pose.yaw_rad);
    if (!pose) return { state: "stale", label: "No position" };
    return status.map_is_live
      ? { state: "live", label: "" }
      : { state: "stale", label: "The map has stopped" };
  }

  #activeGoalM() {
    const { task } = this.app.status;
    return task?.status === "active" ? task.goal_m : null;
  }

  #offerGoal(find, epoch) {
    const fromM = this.app.status.vehicle?.pose?.position_m;
    const { goalM, reason } = fromM ? find(fromM) : { reason: "the vehicle's position is not known" };
    this.app.setOffer(goalM && goalOffer(goalM, fromM, epoch, this.app.settings.fence_m));
    if (reason) this.app.notify(`no goal: ${reason}`);
  }
}

/** In a hover the pose's noise would shake the whole view. */
function steadied(shown, pose) {
  if (!shown || !pose || pose.speed_m_s > HOVERING_M_S) return pose;
  const isSame =
    distanceM(pose.position_m, shown.position_m) < JITTER_M &&
    Math.abs(pose.yaw_rad - shown.yaw_rad) < JITTER_RAD;
  return isSame ? shown : pose;
}

/** A task that is queued from an animation frame runs once that frame is painted. */
const painted = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));

// The practice mode: the operator draws the paths that are shown, and an adapter is fitted to their hand.

import { Camera } from "./camera.js";
import { element, write } from "./dom.js";
import { climbText } from "./offers.js";
import { GROUND_LINES, drawDiagrams, ground, pathOnGround } from "./practice_ground.js";
import * as shapes from "./shapes.js";
import { unpackPath } from "./unpack.js";

const FORM_NAMES = { onward: "long strokes", flick: "short flicks", back: "strokes that turn back" };

export class Practice {
  constructor(app) {
    this.app = app;
    this.state = null;
    this.awaited = ""; // The command that the server has yet to answer.
    this.drawn = null;
    this.showsReport = false;
    element("undo").onclick = () => this.#ask("practice_undo");
    element("skip").onclick = () => this.#ask("practice_skip");
    element("fit").onclick = () => this.#ask("practice_fit", { kind: element("kind").value });
    element("use").onclick = () => this.#ask("practice_use");
    element("sets").onchange = ({ target }) => this.#ask("practice_open", { name: target.value });
    element("draw-more").onclick = () => {
      this.showsReport = false;
      app.render();
    };
  }

  open() {
    this.#ask("practice_open");
  }

  /** The server refused a command, so no other answer may come. */
  hearNotice() {
    this.awaited = "";
    this.drawn = null;
  }

  hearState(state) {
    this.showsReport = !!state.report && ["practice_fit", "practice_use"].includes(this.awaited);
    this.state = { ...state, pathM: unpackPath(state.path), camera: new Camera(state.camera) };
    this.hearNotice();
    drawDiagrams(this.state.pathM);
    const options = state.names.map((name) => new Option(name, name));
    element("sets").replaceChildren(new Option("New set", ""), ...options);
    element("sets").value = state.name;
    Object.assign(element("progress"), { max: state.wanted, value: state.drawn });
    element("fit").classList.toggle("go", state.drawn >= state.wanted);
    if (state.report) writeReport(state.report);
  }

  get isBusy() {
    return !!this.awaited || !this.state;
  }

  begin() {
    this.drawn = [];
  }

  move(stroke) {
    this.drawn = stroke;
  }

  cancel() {
    this.drawn = null;
  }

  stroke(stroke) {
    this.#ask("practice_stroke", { turn: this.state.turn, points_uv: stroke });
  }

  tap() {
    this.cancel();
  }

  tapScene() {}

  headline() {
    if (this.awaited === "practice_fit") return { text: "Fitting, and checking on held-out strokes…" };
    if (!this.state) return { text: "Opening…" };
    const { drawn, wanted, shape, pathM, report } = this.state;
    if (this.showsReport)
      return { text: report.in_use ? "Your adapter is in use" : "Your adapter is saved", level: "good" };
    const path = `${shape}, ${climbText(pathM.at(-1)[2])}`;
    if (drawn >= wanted)
      return { text: `${drawn} strokes saved. Press Fit, or go on: ${path}`, level: "good" };
    return { text: `Stroke ${drawn + 1} of ${wanted}. Draw the green path as you would to fly it: ${path}` };
  }

  picture() {
    const content = { camera: this.state?.camera, lines: GROUND_LINES, stroke: this.drawn };
    return { content, state: "practice", label: "Practice: nothing here is flown" };
  }

  furnish(view) {
    view.follow({ position_m: [0, 0, -0.5], yaw_rad: 0.25 });
    view.set("ground", GROUND_LINES, ground);
    view.set("path", this.state?.pathM, pathOnGround);
    view.set("vehicle", this.app.settings.radius_m, shapes.vehicle);
    return { state: "live", label: "" };
  }

  renderButtons(isOpen) {
    element("report").hidden = !(isOpen && this.showsReport);
    for (const id of ["sets", "skip", "kind"]) element(id).disabled = this.isBusy;
    for (const id of ["undo", "fit"]) element(id).disabled = this.isBusy || !this.state.drawn;
    element("use").disabled = this.isBusy;
  }

  #ask(command, content) {
    this.awaited = command;
    this.app.link.send(command, content);
    this.app.render();
  }
}

function writeReport({ kind, strokes, held_out_m, shipped_m, forms_not_fitted, file }) {
  const isBetter = held_out_m < shipped_m;
  write(element("report-own"), `${held_out_m.toFixed(2)} m`, isBetter ? "good" : "warn");
  write(element("report-shipped"), `${shipped_m.toFixed(2)} m`);
  const kept = forms_not_fitted.map((form) => FORM_NAMES[form]).join(" and ");
  const remarks = [
    `${kind.toUpperCase()} on ${strokes} strokes, by cross-validation.`,
    isBetter ? "" : "The shipped adapter reads your hand at least as well.",
    kept && `There were too few ${kept} to fit, so those are read as before.`,
  ];
  write(element("report-remark"), remarks.filter(Boolean).join(" "));
  write(element("report-setting"), `sketch: {adapter: ${JSON.stringify(file)}}`);
}

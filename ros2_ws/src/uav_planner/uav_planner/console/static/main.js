// Holds the page's state, routes messages and input to the mode in use, and renders after each.

import { DepthView } from "./depth_view.js";
import { element, write } from "./dom.js";
import { Flying } from "./flying.js";
import { Link } from "./link.js";
import { question, resized } from "./offers.js";
import { setButtons, writeFigures, writeWords } from "./panel.js";
import { Pen } from "./pen.js";
import { Practice } from "./practice.js";
import { SceneView } from "./scene_view.js";
import { unpackCandidates, unpackFlat, unpackFrame, unpackPath } from "./unpack.js";

const NOTICE_MS = 5000;
const GOAL_STEP_M = 0.25;
const PARTS = {
  depth: ["frame", unpackFrame],
  cloud: ["cloud", unpackFlat],
  candidates: ["candidates", unpackCandidates],
  plan: ["plan", unpackPath],
  sketched: ["sketched", unpackPath],
};

class App {
  constructor() {
    this.settings = this.status = this.offer = this.notice = null;
    this.live = {}; // The newest of each of PARTS.
    this.wantsControl = true; // Until another page is seen to have it, or this one gives it up.
    this.flying = new Flying(this);
    this.practice = new Practice(this);
    this.mode = this.flying;
    this.depthView = new DepthView();
    this.sceneView = new SceneView(this.#handler((...ray) => this.#mayDraw() && this.mode.tapScene(...ray)));
    this.pen = new Pen(element("stage"), element("picture"), this.#hand());
    this.link = new Link(
      this.#handler((message) => this.#hear(message)),
      this.#handler(() => this.#letGo()),
    );
    this.#listen();
  }

  setOffer(offer) {
    clearTimeout(this.offerTimer);
    this.offer = offer ?? null;
    this.notice = null;
    if (!offer?.lifeMs) return;
    const withdraw = () => {
      this.setOffer(null);
      if (offer.lapseText) this.notify(offer.lapseText);
    };
    this.offerTimer = setTimeout(this.#handler(withdraw), offer.lifeMs);
  }

  notify(text) {
    this.notice = { text, level: "error", untilMs: performance.now() + NOTICE_MS };
  }

  render() {
    const status = this.link.isUp ? this.status : null;
    const isPractising = this.mode === this.practice;
    setData(document.body, {
      link: status ? "up" : "down",
      control: status?.control ?? "",
      mode: isPractising ? "practice" : "fly",
    });
    writeFigures(status, this.settings);
    writeWords(status ? this.#headline() : { text: this.link.problem, level: "error" }, status);
    setButtons(status, this.offer, isPractising);
    this.practice.renderButtons(isPractising);
    if (!this.status) return;

    const picture = this.mode.picture();
    this.depthView.show(picture.content);
    const scene = this.sceneView.works
      ? this.mode.furnish(this.sceneView)
      : { state: "stale", label: "This browser has no WebGL" };
    for (const [name, shown] of [
      ["depth", picture],
      ["scene", scene],
    ]) {
      const { state, label } = status ? shown : { state: "stale", label: "No link" };
      setData(element(`${name}-pane`), { state });
      write(element(`${name}-label`), label);
    }
  }

  #headline() {
    const { control, flight } = this.status;
    if (this.notice && performance.now() < this.notice.untilMs) return this.notice;
    if (this.offer) return this.offer;
    if (flight?.ending) return { text: flight.ending, level: "error" };
    if (control === "yours") return this.mode.headline();
    return {
      text:
        control === "free"
          ? "Watching. No page has control"
          : "Watching. Another page has control, but Hold works here too",
    };
  }

  #hear(message) {
    if (message.kind === "update") this.#update(message);
    else if (message.kind === "sketch") this.flying.hearSketch(message);
    else if (message.kind === "practice") this.practice.hearState(message);
    else if (message.kind === "notice") {
      this.practice.hearNotice();
      if (!this.practice.state) this.#setMode(this.flying);
      if (this.offer?.lapseText) this.setOffer(null);
      this.notify(message.text);
    } else if (message.kind === "settings") {
      this.settings = message;
      this.pen.maxPoints = message.max_points;
      this.live = {};
    }
  }

  #update(update) {
    const [former, status] = [this.status, update.status];
    this.status = status;
    for (const [part, [name, unpack]] of Object.entries(PARTS)) {
      if (part in update) this.live[name] = update[part] && unpack(update[part]);
    }
    if (status.control !== "yours") this.#letGo();
    else if (former?.flight?.number !== status.flight?.number) this.#withdraw();
    if (status.control === "free" && this.wantsControl) this.link.send("take_control");
    else if (status.control !== "free" && status.control !== former?.control)
      this.wantsControl = status.control === "yours";
  }

  /** Nothing that was prepared before a gap can be confirmed after it. */
  #letGo() {
    this.#withdraw();
    this.#setMode(this.flying);
  }

  #withdraw() {
    this.pen.cancel();
    if (this.offer) this.setOffer(null);
  }

  #setMode(mode) {
    if (mode === this.mode) return;
    this.#withdraw();
    this.mode = mode;
    this.sceneView.clear();
    if (mode === this.practice) mode.open();
  }

  #mayDraw() {
    if (!this.link.isUp) return false;
    if (this.status.control !== "yours") this.notify("this page is only watching: take control first");
    return this.status.control === "yours" && !this.mode.isBusy;
  }

  #hand() {
    const hand = {};
    for (const name of ["move", "cancel", "stroke", "tap"])
      hand[name] = this.#handler((...args) => this.mode[name](...args));
    hand.begin = this.#handler(() => {
      const mayDraw = this.#mayDraw();
      if (mayDraw) this.mode.begin();
      return mayDraw;
    });
    return hand;
  }

  #listen() {
    const stop = (command) => {
      this.link.send(command);
      this.#withdraw();
    };
    const clicks = {
      hold: ({ detail }) => detail === 0 && stop("hold"), // From the keyboard.
      land: () => stop("land"),
      "take-off": () => {
        const { takeoff_height_m: heightM, start_radius_m: radiusM } = this.settings;
        this.setOffer(
          question(
            `Arm, and climb ${heightM} m? It must be clear above, and for ${radiusM} m around`,
            "Take off",
            "take_off",
          ),
        );
      },
      engage: () =>
        this.setOffer(
          question(
            `Take over here? It must be clear for ${this.settings.start_radius_m} m around`,
            "Engage",
            "engage",
          ),
        ),
      restart: () => this.setOffer(question("Begin the simulated flight again?", "Restart", "restart")),
      confirm: () => {
        this.link.send(...this.offer.command);
        this.setOffer(null);
      },
      shorter: () => this.setOffer(resized(this.offer, -0.5)),
      longer: () => this.setOffer(resized(this.offer, 0.5)),
      discard: () => this.setOffer(null),
      raise: () => this.flying.raiseGoal(GOAL_STEP_M),
      lower: () => this.flying.raiseGoal(-GOAL_STEP_M),
      practise: () => this.#setMode(this.mode === this.flying ? this.practice : this.flying),
      control: () => {
        this.wantsControl = false;
        this.link.send(this.status.control === "yours" ? "release_control" : "take_control");
      },
    };
    for (const [id, action] of Object.entries(clicks))
      element(id).addEventListener("click", this.#handler(action));
    // On touch, not release: that is sooner, and it works while another finger is drawing.
    element("hold").addEventListener(
      "pointerdown",
      this.#handler(() => stop("hold")),
    );
    addEventListener(
      "keydown",
      this.#handler(({ key, repeat }) => key === "Escape" && !repeat && stop("hold")),
    );
  }

  #handler(action) {
    return (...args) => {
      const result = action(...args);
      this.render();
      return result;
    };
  }
}

function setData({ dataset }, values) {
  for (const [name, value] of Object.entries(values)) if (dataset[name] !== value) dataset[name] = value;
}

new App();

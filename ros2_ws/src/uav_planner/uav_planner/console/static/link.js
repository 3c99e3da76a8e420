// The connection to the server. Answering each update is both the heartbeat and the request for more.

const RETRY_MS = 500;
const SILENT_TIMEOUTS = 3; // After this many, a new connection is likelier to work than the old one.

export class Link {
  /** `onMessage` gets each message, and `onDown` is called when they stop. */
  constructor(onMessage, onDown) {
    this.isUp = false;
    this.problem = "Connecting…";
    this.onMessage = onMessage;
    this.onDown = onDown;
    this.timeoutMs = 1000;
    // Nobody is watching a hidden page, so it must not keep a task alive.
    document.addEventListener("visibilitychange", () => (document.hidden ? this.#drop() : this.#connect()));
    setInterval(() => this.#watch(), 100);
    this.#connect();
  }

  /** Never queued for later: a command that cannot go now is no longer wanted. */
  send(command, content = {}) {
    if (this.socket?.readyState !== WebSocket.OPEN || !this.tickMs) return;
    this.socket.send(JSON.stringify({ do: command, tick_ms: this.tickMs, ...content }));
  }

  #connect() {
    if (this.socket || document.hidden) return;
    this.socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/ws`);
    this.socket.onmessage = ({ data }) => this.#hear(JSON.parse(data));
    this.socket.onclose = () => {
      if (!this.tickMs) this.#explainRefusal();
      this.#drop();
    };
    this.tickMs = 0;
    this.heardMs = performance.now();
  }

  #hear(message) {
    if (message.kind === "settings") this.timeoutMs = 1000 * message.link_timeout_s;
    if (message.kind === "update") {
      this.tickMs = message.tick_ms;
      this.heardMs = performance.now();
      this.isUp = true;
    }
    this.onMessage(message);
    // Last, so that a page which fails to show the flight also loses control of it.
    if (message.kind === "update") this.send("beat");
  }

  #watch() {
    const silentMs = performance.now() - this.heardMs;
    if (!this.socket) {
      if (silentMs > RETRY_MS) this.#connect();
    } else if (silentMs > SILENT_TIMEOUTS * this.timeoutMs) this.#drop();
    else if (silentMs > this.timeoutMs) this.#goDown();
  }

  #drop() {
    if (this.socket) {
      this.socket.onmessage = this.socket.onclose = null;
      this.socket.close();
    }
    this.socket = null;
    this.heardMs = performance.now();
    this.#goDown();
  }

  #goDown() {
    if (!this.isUp) return;
    this.isUp = false;
    this.problem = "No link. Any task begun here is cancelled, and the vehicle hovers. Reconnecting…";
    this.onDown();
  }

  /** A browser does not say why a WebSocket was refused, but it does for a plain request. */
  async #explainRefusal() {
    const status = await fetch("/ws").then(
      (response) => response.status,
      () => 0,
    );
    if (status === 401) location.reload();
    if (status === 503) {
      this.problem = "Too many pages are open on this console. Waiting for a place…";
      this.onDown();
    }
  }
}

// Strokes and taps, by mouse, pen or finger.

const TAP_PX = 10;

export class Pen {
  /**
   * Listens on `surface`, and measures against `picture`. `hand` has:
   * begin(), which returns whether to go on; move(points); and one of stroke(points, timeMs), tap(point), cancel().
   */
  constructor(surface, picture, hand) {
    this.maxPoints = Infinity;
    this.picture = picture;
    this.hand = hand;
    this.pointer = null;
    surface.addEventListener("pointerdown", (event) => this.#down(event, surface));
    surface.addEventListener("pointermove", (event) => this.#move(event));
    surface.addEventListener("pointerup", (event) => this.#up(event));
    for (const type of ["pointercancel", "lostpointercapture"]) {
      surface.addEventListener(type, (event) => this.#isOurs(event) && this.cancel());
    }
    surface.addEventListener("contextmenu", (event) => event.preventDefault());
  }

  cancel() {
    if (!this.pointer) return;
    this.pointer = null;
    this.hand.cancel();
  }

  #isOurs(event) {
    return event.pointerId === this.pointer?.id;
  }

  #down(event, surface) {
    // A palm often lands before the pen does.
    if (event.pointerType === "pen" && this.pointer?.type === "touch") this.cancel();
    if (this.pointer || event.button !== 0 || !this.hand.begin()) return;
    surface.setPointerCapture(event.pointerId);
    this.pointer = { id: event.pointerId, type: event.pointerType, x: event.clientX, y: event.clientY };
    this.box = this.picture.getBoundingClientRect();
    this.points = [];
    this.reachPx = 0;
    this.#add(event);
  }

  #move(event) {
    if (!this.#isOurs(event)) return;
    const merged = event.getCoalescedEvents?.() ?? []; // Browsers offer these only on loopback or HTTPS.
    for (const each of merged.length ? merged : [event]) this.#add(each);
    this.hand.move(this.#thinned());
  }

  #up(event) {
    if (!this.#isOurs(event)) return;
    this.#add(event);
    this.pointer = null;
    if (this.reachPx > TAP_PX) this.hand.stroke(this.#thinned(), event.timeStamp);
    else this.hand.tap(this.points[0]);
  }

  #thinned() {
    if (this.points.length <= this.maxPoints) return this.points;
    const stride = (this.points.length - 1) / (this.maxPoints - 1);
    return Array.from({ length: this.maxPoints }, (_, i) => this.points[Math.round(i * stride)]);
  }

  #add({ clientX, clientY }) {
    const { left, top, width, height } = this.box;
    this.reachPx = Math.max(this.reachPx, Math.hypot(clientX - this.pointer.x, clientY - this.pointer.y));
    this.points.push([(clientX - left) / width, (clientY - top) / height].map((share) => +share.toFixed(5)));
  }
}

// The figures, the words and the state of the buttons.

import { element, span, write } from "./dom.js";

const SLOW_SHARE = 0.25; // Of the link's timeout.
const BATTERY_MARGIN = 0.15; // Above the reserve, where the figure turns amber.

/** With no `status` the link is down, and no old figure is left standing. */
export function writeFigures(status, settings) {
  const { vehicle } = status ?? {};
  const { pose, battery } = vehicle ?? {};
  write(
    element("mode"),
    vehicle?.phase ?? "–",
    vehicle && status.readings.vehicle.level === "error" ? "error" : "",
  );
  write(element("height"), pose ? `${pose.position_m[2].toFixed(1)} m` : "–");
  write(element("speed"), pose ? `${pose.speed_m_s.toFixed(1)} m/s` : "–");

  const spare = (battery ?? Infinity) - settings?.battery_reserve;
  const batteryLevel = spare <= 0 ? "error" : spare < BATTERY_MARGIN ? "warn" : "";
  write(element("battery"), Number.isFinite(battery) ? `${Math.round(100 * battery)} %` : "–", batteryLevel);

  if (!status) write(element("link"), "Lost", "error");
  else if (!vehicle || vehicle.phase === "no link") write(element("link"), "No PX4", "error");
  else {
    const isSlow = status.round_trip_ms > SLOW_SHARE * 1000 * settings.link_timeout_s;
    write(
      element("link"),
      `${10 * Math.ceil(status.round_trip_ms / 10 + 1e-6)} ms`,
      isSlow ? "warn" : "good",
    );
  }
}

/** Under the headline go all that is wrong, and during a task whatever limits the speed. */
export function writeWords(headline, status) {
  write(element("headline"), headline.text, headline.level);
  const isActive = status?.task?.status === "active";
  const reasons = Object.entries(status?.readings ?? {})
    .filter(([name, { level, text }]) => {
      if (text === headline.text) return false;
      if (name === "task" && status.control !== "yours") return text !== "idle";
      return level !== "ok" || (isActive && name === "speed limit" && text !== "none");
    })
    .map(([name, { level, text }]) => span(`${name}: ${text}`, level));
  if (status?.control === "yours" && status.control_asked)
    reasons.unshift(span("another page asks for control", "warn"));
  // Unchanged text is left alone, or a screen reader would repeat it at every update.
  if (reasons.map((each) => each.textContent).join("") !== element("reasons").textContent) {
    element("reasons").replaceChildren(...reasons);
  }
}

export function setButtons(status, offer, isPractising) {
  const isOurs = status?.control === "yours";
  const phase = status?.vehicle?.phase;
  // Hold and Land are never withheld for the vehicle's state: what the page knows of it may be wrong.
  element("hold").disabled = !status;
  element("land").disabled = !isOurs;
  element("take-off").disabled = !isOurs || !["disarmed", "pilot"].includes(phase);
  element("engage").disabled =
    !isOurs || !(phase === "pilot" || (phase === "flying" && status.readings.vehicle.level !== "ok"));

  const control = element("control");
  control.disabled = !status || (!isOurs && status.control_asked);
  control.classList.toggle("go", status?.control === "free" || (isOurs && status.control_asked));
  if (isOurs) write(control, status.control_asked ? "Hand over" : "Release");
  else
    write(
      control,
      status?.control !== "other" ? "Take control" : status.control_asked ? "Asked…" : "Ask to fly",
    );

  element("practise").disabled = !isOurs || (!isPractising && status.task?.status === "active");
  write(element("practise"), isPractising ? "Leave practice" : "Practice");
  if (status) element("restart").hidden = !status.flight;
  element("restart").disabled = !isOurs;
  element("restart").classList.toggle("go", !!status?.flight?.ending);

  element("choices").hidden = !offer;
  element("lower").hidden = element("raise").hidden = !offer?.goalM;
  element("shorter").hidden = element("longer").hidden = !offer?.wholeM;
  element("confirm").disabled = !offer?.command;
  write(element("confirm"), offer?.verb ?? "");
}

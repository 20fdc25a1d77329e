// The jog control, which turns the platter a step at a time.

import { button } from "./actions.js";
import { call, post } from "./api.js";
import { card, html, setText } from "./dom.js";
import { watchStatus } from "./poll.js";
import { degrees, dotted, sentence } from "./words.js";

const STEPS_DEG = [-90, -10, 10, 90];

/** @param {{kind: string}} turntable */
export const isMotorised = ({ kind }) => kind !== "manual" && kind !== "free";

/** @param {AbortSignal} signal */
export function jogCard(signal) {
  /** @type {AbortController | null} */
  let move = null;
  // Hanging up stops the motor.
  signal.addEventListener("abort", () => move?.abort());

  /** @param {number} stepDeg */
  async function turn(stepDeg) {
    if (move !== null) return;
    move = new AbortController();
    try {
      await call("POST", "turntable/move", { body: { degrees: stepDeg }, signal: move.signal });
    } catch (error) {
      if (!move.signal.aborted) throw error;
    } finally {
      move = null;
    }
  }

  function stop() {
    move?.abort();
    return post("turntable/stop");
  }

  const steps = STEPS_DEG.map((stepDeg) =>
    button(`${stepDeg > 0 ? "↺" : "↻"} ${Math.abs(stepDeg)}°`, () => turn(stepDeg), {
      ariaLabel: `Turn ${Math.abs(stepDeg)}° ${stepDeg > 0 ? "anticlockwise" : "clockwise"}`,
    }),
  );
  const [state, problem] = [html("p", "quiet"), html("p", "note warn")];
  const controls = html("div", "row stretch", ...steps, button("Stop the motor", stop, { className: "danger" }));
  const element = card("Turntable", state, controls, problem);
  watchStatus(signal, ({ turntable }) => {
    element.hidden = turntable === null || !isMotorised(turntable);
    if (turntable === null) return;
    const { kind, angle_deg, reason } = turntable;
    setText(state, dotted(kind, turntable.state, angle_deg !== null && `at ${degrees(angle_deg)}`));
    setText(problem, reason === null ? "" : sentence(reason));
  });
  return element;
}

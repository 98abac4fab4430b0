/** Stepping through one warp's barriers and requests, with a picture of each. */

import { actOnKey, button, html, withCommas } from "../dom";
import { draw } from "./drawing";
import {
  bank,
  element,
  grouped,
  type Layout,
  type Phase,
  phases,
  type Step,
  type Trace,
  touches,
} from "./trace";

const HELP =
  "Which lane touched which element. Left and right choose a request, " +
  "Page Up and Page Down a barrier, up and down a lane.";
const VERBS = { load: "reads", store: "writes", atomic: "updates", barrier: "" };

export class Stepper {
  readonly status = html("span", { class: "gn-dim" });
  private readonly earlier = button("◀", () => this.cross(-1), "Previous barrier");
  private readonly later = button("▶", () => this.cross(1), "Next barrier");
  readonly barriers = html("span", { class: "gn-switch" }, this.earlier, this.later);
  private readonly accesses = html("span", { class: "gn-switch gn-accesses" });
  private readonly slider = html("input", { type: "range", min: 0, "aria-label": "Round" });
  private readonly round = html("label", { class: "gn-dim" }, this.slider, html("output"));
  private readonly caption = html("p", { class: "gn-caption", "aria-live": "polite" });
  private readonly picture = html("div", { tabindex: 0, role: "application", "aria-label": HELP });
  readonly element = html(
    "div",
    { class: "gn-request" },
    html("div", { class: "gn-choices" }, this.accesses, this.round),
    this.caption,
    this.picture,
  );
  private phases: Phase[] = [{ requests: [] }];
  private isComplete = true;
  private phase = 0;
  private step?: Step;
  /** Where the user has gone. */
  private place?: { phase: number; site: string; round: number };
  private lane?: number;
  private thread = (lane: number) => `${lane}`;

  constructor(
    private readonly arrays: Record<number, Layout>,
    private readonly onLine: (line: number | undefined) => void,
  ) {
    this.slider.addEventListener("input", () => this.show(this.rounds()[+this.slider.value]));
    this.picture.addEventListener("keydown", (event) => this.press(event));
    this.picture.addEventListener("pointerleave", () => this.point(undefined));
    this.picture.addEventListener("pointermove", ({ target }) => {
      const lanes = (target as Element).closest("[data-lanes]")?.getAttribute("data-lanes");
      this.point(lanes ? Number.parseInt(lanes, 10) : undefined);
    });
  }

  /** The first trace opens at its most wasteful request, and later ones at the same place. */
  load(trace: Trace, thread: (lane: number) => string): void {
    [this.phases, this.isComplete, this.thread] = [phases(trace.steps), trace.is_complete, thread];
    this.element.inert = this.barriers.inert = false;
    const { place } = this;
    if (!place) {
      this.show(this.all().reduce((a, b) => (b.excess > a.excess ? b : a), this.all()[0]));
      return;
    }
    const phase = Math.min(place.phase, this.phases.length - 1);
    const { requests } = this.phases[phase];
    const same = requests.filter((step) => site(step) === place.site);
    this.show(same[place.round] ?? same[0] ?? requests[0], phase);
    this.place = place; // This warp may do nothing there, and the next one may.
  }

  /** Until the next `load`. It keeps its size, so that the page does not jump. */
  hide(): void {
    this.element.inert = this.barriers.inert = true;
    this.status.textContent = "Asking Python…";
    this.onLine(undefined);
  }

  /** Go to a line's next request, if it has one. */
  goTo(line: number): void {
    const all = this.all();
    const at = this.step ? all.indexOf(this.step) + 1 : 0;
    const found = [...all.slice(at), ...all].find((step) => step.line === line);
    if (found && !this.element.inert) this.show(found);
  }

  private all(): Step[] {
    return this.phases.flatMap((phase) => phase.requests);
  }

  private rounds(): Step[] {
    return this.phases[this.phase].requests.filter((step) => site(step) === site(this.step));
  }

  private cross(by: number): void {
    const phase = this.phases[this.phase + by];
    if (phase) this.show(phase.requests[0], this.phase + by);
  }

  private show(step: Step | undefined, phaseIfNone = this.phase): void {
    this.step = step;
    this.phase = step ? this.phases.findIndex((p) => p.requests.includes(step)) : phaseIfNone;
    this.showPhase();
    const rounds = this.rounds();
    const at = step ? rounds.indexOf(step) : 0;
    this.place = { phase: this.phase, site: site(step), round: at };
    Object.assign(this.slider, { max: `${rounds.length - 1}`, value: `${at}` });
    this.round.hidden = rounds.length < 2;
    this.round.lastElementChild?.replaceChildren(
      `${withCommas(at + 1)} of ${withCommas(rounds.length)}`,
    );
    this.picture.replaceChildren(step ? draw(step, this.arrays) : "No requests here.");
    this.onLine(step?.line ?? this.phases[this.phase].end);
    this.point(this.lane);
  }

  private showPhase(): void {
    const { phase, phases } = this;
    const [from, to] = [phases[phase - 1]?.end, phases[phase].end];
    const start = from === undefined ? "the start" : `the barrier on line ${from}`;
    const last = this.isComplete ? "the end" : "where the record is full";
    const end = to === undefined ? last : `the barrier on line ${to}`;
    const count = phases.length > 1 ? `${phase + 1} of ${phases.length}: ` : "";
    this.status.textContent = `${count}from ${start} to ${end}`;
    this.barriers.hidden = phases.length < 2;
    this.earlier.ariaDisabled = `${phase === 0}`;
    this.later.ariaDisabled = `${phase === phases.length - 1}`;
    const hadFocus = this.accesses.contains(document.activeElement);
    const buttons = grouped(phases[phase].requests, site).map((steps) => this.access(steps));
    this.accesses.replaceChildren(...buttons);
    if (hadFocus) buttons.find((made) => made.ariaPressed === "true")?.focus();
  }

  private access(steps: Step[]): HTMLButtonElement {
    const { line, kind, arrays } = steps[0];
    const made = button(`${line}: ${kind} ${this.arrays[arrays[0]].name}`, () =>
      this.show(steps[0]),
    );
    made.ariaPressed = `${site(steps[0]) === site(this.step)}`;
    return made;
  }

  /** Outline a lane and its element, and say what they are. */
  private point(lane: number | undefined): void {
    this.lane = lane;
    for (const part of this.picture.querySelectorAll("[data-lanes]")) {
      const lanes = part.getAttribute("data-lanes")?.split(" ");
      part.classList.toggle("gn-chosen", Boolean(lanes?.includes(`${lane}`)));
    }
    const { step } = this;
    this.caption.replaceChildren(...(step ? [this.verdict(step), this.describeAccess(step)] : []));
  }

  private verdict({ arrays, cost, excess }: Step): HTMLElement {
    const isShared = this.arrays[arrays[0]].memory === "shared";
    const noun = `${isShared ? "bank conflict" : "sector"}${cost === 1 ? "" : "s"}`;
    const enough = excess && !isShared ? `, where ${cost - excess} would do` : "";
    return html("b", { class: excess ? "gn-bad" : "gn-good" }, `${cost || "No"} ${noun}${enough}`);
  }

  private describeAccess(step: Step): string {
    const all = touches(step);
    const touch = all.find(({ lane }) => lane === this.lane);
    const verb = VERBS[step.kind];
    if (!touch) return `Each of ${all.length} active lanes ${verb} ${step.width} B.`;
    const array = this.arrays[touch.array];
    const where = array.memory === "shared" ? `, in bank ${bank(touch.offset)}` : "";
    const what = element(array, touch.offset, step.width);
    return `Lane ${touch.lane}, thread ${this.thread(touch.lane)}, ${verb} ${what}${where}.`;
  }

  private press(event: KeyboardEvent): void {
    const request = (by: number) => {
      const { step, phases } = this;
      const first = phases.slice(0, this.phase).flatMap((phase) => phase.requests).length;
      const found = this.all()[step ? this.all().indexOf(step) + by : first + Math.min(by, 0)];
      if (found) this.show(found);
    };
    const lane = (by: number) => {
      const lanes = this.step ? touches(this.step).map((touch) => touch.lane) : [];
      const at = lanes.indexOf(this.lane ?? -1);
      this.point(lanes.at(at < 0 ? 0 : (at + by) % lanes.length));
      const element = [...this.picture.querySelectorAll(".gn-chosen")].at(-1);
      element?.scrollIntoView({ block: "nearest", inline: "nearest" });
    };
    const acts: Record<string, () => void> = {
      ArrowLeft: () => request(-1),
      ArrowRight: () => request(1),
      ArrowUp: () => lane(-1),
      ArrowDown: () => lane(1),
      PageUp: () => this.cross(-1),
      PageDown: () => this.cross(1),
      Escape: () => this.point(undefined),
    };
    actOnKey(event, acts);
  }
}

/** Requests with the same key are rounds of one access. */
function site(step: Step | undefined): string {
  return step ? `${step.line} ${step.kind} ${step.arrays[0]}` : "";
}

/** What the colours mean: the colour map between its limits, and the colour of NaN. */

import { html, short, withCommas } from "../dom";
import { bytesOf, EXTRA_COLOURS, type Frame } from "./frame";

export class Legend {
  private readonly low = html("output", { "aria-label": "Low limit" });
  private readonly high = html("output", { "aria-label": "High limit" });
  private readonly ramp = html("canvas", { height: 1 });
  private readonly scale = html("span", { class: "gn-scale" }, this.low, this.ramp, this.high);
  private readonly swatch = html("i");
  private readonly counts = html("span");
  private readonly faults = html("span", { class: "gn-faults" }, this.swatch, this.counts);
  private readonly clipping = html("span", { class: "gn-warning" });
  readonly elements = [this.scale, this.faults, this.clipping];
  private colours = "";

  update(frame?: Frame): void {
    const { limits, nans = 0, infinities = 0, clipped_at } = frame?.head ?? {};
    [this.scale.hidden, this.faults.hidden] = [!limits, !nans && !infinities];
    this.clipping.hidden = !clipped_at;
    this.clipping.textContent = clipped_at ? `Colours outside 0 to ${clipped_at} are clipped` : "";
    const counts = [
      nans && `${withCommas(nans)} NaN`,
      infinities && `${withCommas(infinities)} infinite`,
    ];
    this.counts.textContent = counts.filter(Boolean).join(", ");
    if (limits) [this.low.textContent, this.high.textContent] = distinct(...limits);
    const palette = frame?.buffers[1] && bytesOf(frame.buffers[1]);
    this.swatch.style.background = palette ? `rgb(${palette.slice(-4, -1)})` : "magenta";
    if (!palette || this.colours === `${palette}`) return;
    this.colours = `${palette}`;
    const colours = new Uint8ClampedArray(palette.subarray(0, -4 * EXTRA_COLOURS));
    this.ramp.width = colours.length / 4;
    this.ramp.getContext("2d")?.putImageData(new ImageData(colours, this.ramp.width), 0, 0);
  }
}

/** With enough digits to tell them apart. */
export function distinct(low: number, high: number): [string, string] {
  let digits = 4;
  while (digits < 17 && low !== high && short(low, digits) === short(high, digits)) digits++;
  return [short(low, digits), short(high, digits)];
}

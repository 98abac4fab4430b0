/** What a curve shows now, for the saved notebook. Python draws the picture of a finished run. */

import { html, short, withCommas } from "../dom";
import type { Picture } from "../registry";
import { colour, HEIGHT, Plot } from "./plot";
import type { Store } from "./store";

const [WIDTH, MARGIN, ROW, PER_ROW, COLUMN] = [740, 64, 18, 3, 212];

export function picture(store: Store): Picture {
  const rows = [...store.series].map(
    ([name, { ys, length }]) => `  ${name}: ${short(ys[0])} to ${short(ys[length - 1])}`,
  );
  const { state, step } = store.status;
  const title = `Loss curve, ${state === "stopped" ? "stopped at" : "up to"} step ${withCommas(step)}`;
  return { "text/plain": [title, ...rows].join("\n"), "image/png": drawn(store).split(",")[1] };
}

/** A plot of its own, since the view may be out of sight, narrow or dark. */
function drawn(store: Store): string {
  const shown = [...store.series]
    .map(([name, series], index) => ({ name, last: series.ys[series.length - 1], index }))
    .filter(({ name }) => !store.settings.hidden.has(name));
  const height = HEIGHT + ROW * (Math.ceil(shown.length / PER_ROW) + 0.5);
  const canvas = html("canvas", { width: WIDTH, height });
  const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, WIDTH, height);
  const plot = new Plot(html("div"), store, () => {});
  pen.drawImage(plot.drawNow(WIDTH), 0, 0, WIDTH, HEIGHT);
  plot.destroy();
  pen.font = "12px sans-serif";
  shown.forEach(({ name, last, index }, place) => {
    const x = MARGIN + COLUMN * (place % PER_ROW);
    const y = HEIGHT + 12 + ROW * Math.floor(place / PER_ROW);
    pen.fillStyle = colour(index);
    pen.fillRect(x, y - 5, 14, 3);
    pen.fillStyle = "#222";
    pen.fillText(`${name} ${short(last)}`, x + 20, y, COLUMN - 26);
  });
  return canvas.toDataURL();
}

/** One request: the warp's lanes, above a row for each 128 bytes of memory that they touch. */

import { svg } from "../dom";
import {
  BANK_BYTES,
  bank,
  conflicting,
  element,
  grouped,
  type Layout,
  ROW_BYTES,
  SECTOR_BYTES,
  type Step,
  type Touch,
  touches,
  WARP,
} from "./trace";

const [BYTE, LABEL, ROW, GAP, TOP] = [6, 124, 14, 3, 46];
const MAX_LETTERS = 18;

/** Parts that stand for lanes list them in `data-lanes`. */
export function draw(step: Step, arrays: Record<number, Layout>): SVGSVGElement {
  const all = touches(step);
  const isShared = arrays[all[0].array].memory === "shared";
  const waiting = isShared ? conflicting(step) : new Set<number>();
  const parts = [...lanes(all, waiting), ...(isShared ? banks(all, waiting) : sectors())];
  const sorted = all.sort((a, b) => a.array - b.array || a.offset - b.offset);
  let [y, next] = [TOP - GAP, ""];
  for (const row of grouped(sorted, (t) => `${t.array} ${Math.floor(t.offset / ROW_BYTES)}`)) {
    const { array, offset } = row[0];
    const start = offset - (offset % ROW_BYTES);
    if (next !== `${array} ${start}`) y += GAP;
    const name = element(arrays[array], start, step.width);
    const label = name.length > MAX_LETTERS ? `…${name.slice(1 - MAX_LETTERS)}` : name;
    parts.push(text(LABEL - 8, y, label, "gn-label"), ...ground(row, y, isShared, step.excess > 0));
    for (const same of grouped(row, (touch) => touch.offset)) {
      const words = same.length > 1 ? `×${same.length}` : `${same[0].lane}`;
      parts.push(cell(same[0].offset - start, y, step.width, words, same, waiting));
    }
    [y, next] = [y + ROW, `${array} ${start + ROW_BYTES}`];
  }
  const width = LABEL + ROW_BYTES * BYTE + 8;
  return svg("svg", { viewBox: `0 0 ${width} ${y + 4}`, width, "aria-hidden": "true" }, ...parts);
}

function lanes(all: Touch[], waiting: Set<number>): SVGElement[] {
  const cells = [...Array(WARP).keys()].map((lane) => {
    const own = all.filter((touch) => touch.lane === lane);
    return cell(lane * BANK_BYTES, 4, BANK_BYTES, `${lane}`, own, waiting);
  });
  return [text(LABEL - 8, 4, "lane", "gn-label"), ...cells];
}

function banks(all: Touch[], waiting: Set<number>): SVGElement[] {
  const busy = new Set(all.filter(({ lane }) => waiting.has(lane)).map((t) => bank(t.offset)));
  const numbers = [...Array(ROW_BYTES / BANK_BYTES).keys()].map((at) =>
    text(LABEL + (at + 0.5) * BANK_BYTES * BYTE, TOP - 16, `${at}`, busy.has(at) ? "gn-busy" : ""),
  );
  return [text(LABEL - 8, TOP - 16, "bank", "gn-label"), ...numbers];
}

function sectors(): SVGElement[] {
  return [...Array(ROW_BYTES / SECTOR_BYTES).keys()].map((at) =>
    text(LABEL + (at + 0.5) * SECTOR_BYTES * BYTE, TOP - 16, "32-byte sector"),
  );
}

/** A row's banks, or its sectors, of which those that are moved have a colour. */
function ground(row: Touch[], y: number, isShared: boolean, isWasteful: boolean): SVGElement[] {
  const size = isShared ? BANK_BYTES : SECTOR_BYTES;
  const used = new Set(row.map(({ offset }) => Math.floor((offset % ROW_BYTES) / size)));
  return [...Array(ROW_BYTES / size).keys()].map((at) => {
    const kind = isShared || !used.has(at) ? "gn-ground" : isWasteful ? "gn-wasted" : "gn-moved";
    return box(at * size, y, size, kind);
  });
}

function cell(
  start: number,
  y: number,
  bytes: number,
  words: string,
  who: Touch[],
  waiting: Set<number>,
): SVGElement {
  const state = !who.length ? "gn-idle" : who.some((t) => waiting.has(t.lane)) ? "gn-waits" : "";
  return svg(
    "g",
    { class: `gn-touch ${state}`, "data-lanes": who.map(({ lane }) => lane).join(" ") },
    box(start, y, bytes),
    bytes * BYTE >= 6 * words.length && text(LABEL + (start + bytes / 2) * BYTE, y, words),
  );
}

function box(start: number, y: number, bytes: number, kind = ""): SVGElement {
  const size = { width: bytes * BYTE - 1, height: ROW - 1 };
  return svg("rect", { class: kind, x: LABEL + start * BYTE, y, ...size, rx: 2 });
}

function text(x: number, y: number, words: string, kind = ""): SVGElement {
  return svg("text", { class: kind, x, y: y + 10 }, words);
}

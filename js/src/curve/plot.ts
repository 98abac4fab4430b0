/** Drawing a store's series with uPlot. */

import uPlot from "uplot";
import { short, withCommas } from "../dom";
import { Axis, roundNumbers } from "./axis";
import { smoothed } from "./series";
import type { Store } from "./store";

// These, and the grey of the axes, suit both light and dark themes.
const COLOURS = ["#2f7ed8", "#e8710a", "#1e9e6a", "#b455d6", "#c9a100", "#17a2b8", "#d6558f"];
const [GREY, GRID, RED] = ["#858585", "#85858530", "#e5484d"];
const [LETTER, STEP_LABEL] = [7, 90];
export const HEIGHT = 280;

type Line = [steps: number[], values: (number | null)[]];

export const colour = (index: number) => COLOURS[index % COLOURS.length];

export class Plot {
  /** The step under the pointer. */
  hovered: number | null = null;
  private axis = new Axis([], false);
  private chart?: uPlot;
  private builtFor = "";

  constructor(
    private readonly element: HTMLElement,
    private readonly store: Store,
    private readonly onHover: () => void,
  ) {}

  draw(width = this.element.clientWidth): void {
    if (!width) return;
    const style = JSON.stringify([
      [...this.store.series.keys()],
      this.store.settings.smoothing > 0,
    ]);
    const data = this.data(width);
    if (!this.chart || style !== this.builtFor) {
      this.destroy();
      this.chart = new uPlot(this.options(width), data, this.element);
      this.builtFor = style;
    } else {
      if (width !== this.chart.width) this.chart.setSize({ width, height: HEIGHT });
      this.chart.setData(data);
      // To uPlot the scale of values is always 0 to 1, so it would keep the old labels.
      this.chart.redraw(false, true);
    }
  }

  /** uPlot usually paints a moment later. */
  drawNow(width: number): HTMLCanvasElement {
    this.draw(width);
    const chart = this.chart as uPlot;
    chart.batch(() => {});
    return chart.ctx.canvas;
  }

  destroy(): void {
    this.chart?.destroy();
  }

  shown(): [number, number] {
    return this.store.settings.range ?? this.store.span();
  }

  /** Scale the range of steps about its middle, and move it by a share of its width. */
  move(scale: number, shift = 0): void {
    const [[from, to], [first, last]] = [this.shown(), this.store.span()];
    const width = Math.min(Math.max((to - from) * scale, 2), last - first);
    const start = (from + to - width) / 2 + shift * width;
    const inside = Math.max(first, Math.min(start, last - width));
    this.store.settings.range = width < last - first ? [inside, inside + width] : null;
    this.store.changed();
  }

  private data(width: number): uPlot.AlignedData {
    const { isLog, smoothing, hidden } = this.store.settings;
    const tables = [...this.store.series].flatMap(([name, series]): Line[] => {
      const { xs, ys, middles, means } = series.decimate(...this.shown(), width / 2);
      const isShown = !hidden.has(name);
      return [
        isShown ? [xs, ys] : [[], []],
        isShown && smoothing ? [middles, smoothed(means, smoothing)] : [[], []],
      ];
    });
    const values = tables.flatMap(([, ys]) => ys);
    this.axis = new Axis(values, isLog);
    const placed = tables.map(([xs, ys]): Line => [xs, ys.map((y) => this.axis.place(y))]);
    return placed.length ? uPlot.join(placed) : [[]];
  }

  private options(width: number): uPlot.Options {
    const { smoothing } = this.store.settings;
    const lines = [...this.store.series.keys()].flatMap((_, index): uPlot.Series[] => [
      {
        stroke: colour(index) + (smoothing ? "50" : ""),
        width: smoothing ? 1 : 1.5,
        points: { fill: colour(index) },
      },
      { stroke: colour(index), width: 2, points: { show: false } },
    ]);
    return {
      width,
      height: HEIGHT,
      padding: [12, 28, 0, 0],
      legend: { show: false },
      series: [{}, ...lines],
      scales: { x: { time: false, range: () => this.shown() }, y: { range: () => [0, 1] } },
      axes: this.axes(),
      cursor: {
        y: false,
        points: { show: false },
        drag: { setScale: false },
        bind: { dblclick: () => null },
      },
      hooks: {
        setCursor: [(chart) => this.hover(chart)],
        setSelect: [(chart) => this.zoom(chart)],
        draw: [(chart) => this.flag(chart)],
      },
    };
  }

  private axes(): uPlot.Axis[] {
    const style = { stroke: GREY, grid: { stroke: GRID, width: 1 }, ticks: { show: false } };
    const across: uPlot.Axis = {
      size: 28,
      splits: ({ width }, _, from, to) =>
        roundNumbers(from, to, width / STEP_LABEL, to - from < 1 ? 0 : 1),
      values: (_, steps) => steps.map(withCommas),
    };
    const up: uPlot.Axis = {
      size: (_, labels) => 14 + LETTER * Math.max(7, ...(labels ?? []).map((x) => x.length)),
      splits: () => this.axis.ticks().map((value) => this.axis.place(value) as number),
      values: () => this.axis.ticks().map((value) => short(value, 6)),
    };
    return [across, up].map((axis) => ({ ...style, ...axis }));
  }

  private hover(chart: uPlot): void {
    const { idx } = chart.cursor;
    const step = idx === null || idx === undefined ? null : (chart.data[0][idx] ?? null);
    if (step === this.hovered) return;
    this.hovered = step;
    this.onHover();
  }

  private zoom(chart: uPlot): void {
    const { left, width } = chart.select;
    if (width < 4) return;
    this.store.settings.range = [chart.posToVal(left, "x"), chart.posToVal(left + width, "x")];
    chart.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    this.move(1);
  }

  /** A line where each series first stopped being finite. */
  private flag(chart: uPlot): void {
    const { ctx, bbox } = chart;
    for (const series of this.store.series.values()) {
      const x = chart.valToPos(series.xs[series.firstBad], "x", true);
      if (!(x >= bbox.left - 1 && x <= bbox.left + bbox.width + 1)) continue;
      ctx.save();
      ctx.fillStyle = RED;
      ctx.fillRect(x - uPlot.pxRatio, bbox.top, 2 * uPlot.pxRatio, bbox.height);
      const isLeft = x < bbox.left + bbox.width / 2;
      ctx.textAlign = isLeft ? "left" : "right";
      ctx.textBaseline = "top";
      ctx.fillText(
        `${series.ys[series.firstBad]}`,
        x + (isLeft ? 5 : -5) * uPlot.pxRatio,
        bbox.top,
      );
      ctx.restore();
    }
  }
}

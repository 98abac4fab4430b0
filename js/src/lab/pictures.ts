/**
 * Keeps the pictures in a notebook's outputs the same as its live views.
 *
 * Python cannot: it does not hear of a save, and after a reload it no longer reaches the outputs.
 * This works on the notebook's model, since a cell that is out of sight may not have been drawn.
 */

import type { DocumentRegistry } from "@jupyterlab/docregistry";
import type { IOutputModel } from "@jupyterlab/rendermime";
import { announce, type LiveView, type Picture, views, watch } from "../registry";

export const TYPE = "application/vnd.gpu-notebook.view+json";

/** The views that outputs show. One that has ended can still be zoomed, so its picture changes. */
const onScreen = new Set<{ key: string; view: LiveView }>();

export function noteOnScreen(key: string, view: LiveView, until: AbortSignal): void {
  const entry = { key, view };
  onScreen.add(entry);
  until.addEventListener("abort", () => onScreen.delete(entry));
}

/** Whether a view may be shown and stored in some notebook. */
export type Owns = (view: LiveView) => boolean;

/** The parts that we use of a notebook's model. Only code cells have outputs. */
interface Cell {
  id: string;
  outputs?: { length: number; get(index: number): IOutputModel; add(output: object): void };
  executionCount?: number | null;
  clearExecution?(): void;
}

/** A copy of a notebook has the same keys, but another kernel, and must keep its own pictures. */
export function ownViews({ sessionContext }: DocumentRegistry.Context): Owns {
  const kernels = new Set([sessionContext.session?.kernel?.id]);
  sessionContext.kernelChanged.connect((_, { newValue }) => {
    if (!newValue) return;
    kernels.add(newValue.id);
    // It may have joined a kernel whose views are in this page already.
    for (const [key, view] of views) if (view.kernel === newValue.id) announce("start", key);
  });
  return ({ kernel }) => !kernel || kernels.has(kernel);
}

export function keepPictures(context: DocumentRegistry.Context, owns: Owns): void {
  const cells = () => [...(context.model as unknown as { cells: Iterable<Cell> }).cells];
  const store = (only?: string) => {
    for (const output of cells().flatMap(outputsOf)) {
      const { key } = tagOf(output);
      const view = key && (only ?? key) === key && viewOf(key);
      const picture = view && owns(view) && view.picture();
      if (picture && !holds(output, picture)) {
        output.setData({ data: { ...picture, [TYPE]: output.data[TYPE] } });
      }
    }
  };
  /** Jupyter sends outputs only to the page that ran the cell, unless pages share their edits. */
  const addMissingOutputs = (started: string) => {
    const view = views.get(started);
    const run = view && owns(view) && !context.model.collaborative && view.foreignRun();
    const cell = run && cells().find(({ id }) => id === run.cell);
    if (!run || !cell || shows(cell, started)) return;
    if (holdsEarlierRun(cell, run.id)) cell.clearExecution?.();
    for (const [key, other] of views) {
      if (other.foreignRun()?.id !== run.id || shows(cell, key)) continue;
      const data = { "text/plain": "A live view", [TYPE]: { key, run: run.id } };
      cell.outputs?.add({ output_type: "display_data", data, metadata: {} });
    }
  };

  const open = new AbortController();
  context.disposed.connect(() => open.abort());
  context.saveState.connect((_, state) => state === "started" && store());
  watch("picture", (key) => context.isDisposed || store(key), open.signal);
  watch("start", addMissingOutputs, open.signal);
}

function viewOf(key: string): LiveView | undefined {
  return views.get(key) ?? [...onScreen].find((entry) => entry.key === key)?.view;
}

function shows(cell: Cell, key: string): boolean {
  return outputsOf(cell).some((output) => tagOf(output).key === key);
}

function outputsOf({ outputs }: Cell): IOutputModel[] {
  return outputs ? Array.from({ length: outputs.length }, (_, index) => outputs.get(index)) : [];
}

/** A view's key, and the id of the run that made the output. */
function tagOf({ data }: IOutputModel): { key?: string; run?: string } {
  return (data[TYPE] ?? {}) as object;
}

/** A cell gets its number when it ends, so one that has it holds an earlier run too. */
function holdsEarlierRun(cell: Cell, run: string): boolean {
  const runs = outputsOf(cell).map((output) => tagOf(output).run ?? run);
  return Boolean(cell.executionCount) || runs.some((other) => other !== run);
}

function holds({ data }: IOutputModel, picture: Picture): boolean {
  return Object.entries(picture).every(([type, content]) => data[type] === content);
}

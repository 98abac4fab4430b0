/** How the runtime, the views' stubs and the JupyterLab extension find each other in a page. */

import type { AnyModel } from "@anywidget/types";

export type Model = AnyModel<Record<string, unknown>>;
export type Mount = (element: HTMLElement, signal: AbortSignal) => void;
export type Listener<Message> = (message: Message, buffers: DataView[]) => void;

/** A view's link to Python. `listen` also gives the messages that came before it was called. */
export interface Link {
  model: Model;
  listen<Message>(listener: Listener<Message>): void;
}

export type Create = (link: Link) => Mount;

interface Slot<T> {
  promise: Promise<T>;
  resolve(value: T): void;
}

const page = globalThis as { gpuNotebookSlots?: Map<string, Slot<unknown>> };
page.gpuNotebookSlots ??= new Map();
const slots = page.gpuNotebookSlots;

/** A value by its key, whichever of its giver and its taker comes first. */
export function slot<T>(key: string): Slot<T> {
  if (!slots.has(key)) {
    let resolve: (value: unknown) => void = () => {};
    const promise = new Promise((given) => {
      resolve = given;
    });
    slots.set(key, { promise, resolve });
  }
  return slots.get(key) as Slot<T>;
}

export function forget(key: string): void {
  slots.delete(key);
}

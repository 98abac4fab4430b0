/** How the runtime, the views' stubs and the JupyterLab extension find each other in a page. */

import type { AnyModel } from "@anywidget/types";

export type Model = AnyModel<Record<string, unknown>>;
export type Mount = (element: HTMLElement, signal: AbortSignal) => void;
export type Listener<Message> = (message: Message, buffers: DataView[]) => void;

/** A view's static forms, by MIME type, as a notebook stores them. */
export type Picture = Record<string, string>;

/** What a stub hands to the runtime. `listen` also gives the messages that came before. */
export interface Stub {
  model: Model;
  /** Aborted when Python closes the view. */
  closed: AbortSignal;
  listen(listener: Listener<never>): void;
}

export type Start = (stub: Stub) => Promise<Mount>;

/** One execution of a cell. */
export interface Run {
  id: string;
  cell: string;
  /** The connection to the kernel that asked for it. A reloaded page has a new one. */
  client: string;
}

/** A view that this page can show live. */
export interface LiveView {
  readonly mount: Mount;
  /** The run that shows it now, if another page started that, and so gets its outputs. */
  foreignRun(): Run | undefined;
  /** The id of its kernel, in front ends that tell. */
  readonly kernel?: string;
  /** Null while the picture that its outputs started with is right. */
  picture(): Picture | null;
}

interface Shared {
  runtimes: Map<string, Slot<Start>>;
  /** By their keys. A notebook that is opened again makes new ones with the same keys. */
  views: Map<string, LiveView>;
  events: EventTarget;
}

interface Slot<T> {
  promise: Promise<T>;
  resolve(value: T): void;
}

// Each bundle has its own copy of this module.
const page = globalThis as { gpuNotebook?: Shared };
page.gpuNotebook ??= { runtimes: new Map(), views: new Map(), events: new EventTarget() };
export const { views } = page.gpuNotebook;
const { runtimes, events } = page.gpuNotebook;

/** A runtime by its key, whichever of the runtime and its stubs loads first. */
export function runtime(key: string): Slot<Start> {
  if (!runtimes.has(key)) {
    let resolve: (start: Start) => void = () => {};
    const promise = new Promise<Start>((given) => {
      resolve = given;
    });
    runtimes.set(key, { promise, resolve });
  }
  return runtimes.get(key) as Slot<Start>;
}

/** A view or a run of it has started, or it has a picture that should be stored now. */
type News = "start" | "picture";

export function announce(news: News, key: string): void {
  events.dispatchEvent(new CustomEvent(news, { detail: key }));
}

export function watch(news: News, act: (key: string) => void, signal: AbortSignal): void {
  events.addEventListener(news, (event) => act((event as CustomEvent<string>).detail), { signal });
}

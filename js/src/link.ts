/**
 * The page's end of the browser device. It passes Python's requests to gpu.js in a worker, so that
 * the page stays usable and a call can be stopped. Python's end describes the messages.
 */

import type { Answer, Request } from "./browser/protocol";
import type { Model } from "./registry";

const CHUNK_BYTES = 1 << 20;

interface Message {
  page: string;
  call: number;
  type: "engine" | "part" | "ping" | "cancel";
  request: Request;
  size: number;
}

class Link {
  private readonly page = `${Math.random()}`;
  private script = "";
  private worker?: Worker;
  private job?: { call: number; data: Uint8Array<ArrayBuffer>; filled: number; isRunning: boolean };
  private sent: ArrayBuffer[] = [];

  constructor(private readonly model: Model) {}

  say(type: string, more: object = {}, buffers: ArrayBuffer[] = []): void {
    this.model.send({ type, page: this.page, ...more }, undefined, buffers);
  }

  hear(message: Message, [view]: DataView<ArrayBuffer>[]): void {
    const { type, page, call } = message;
    if (page !== this.page) return;
    if (type === "engine") this.script = URL.createObjectURL(scriptOf(view));
    if (type === "part") this.take(message, view);
    if (type === "ping") this.say(this.job?.call === call ? "busy" : "idle", { call });
    if (type === "cancel") this.stop();
  }

  stop(): void {
    if (this.job?.isRunning) {
      this.worker?.terminate();
      this.worker = undefined;
    }
    this.job = undefined;
    // JupyterLab keeps each message until the kernel acknowledges it, which a busy one never does.
    structuredClone(null, { transfer: this.sent.splice(0) });
  }

  close(): void {
    this.stop();
    this.worker?.terminate();
    URL.revokeObjectURL(this.script);
  }

  private take({ call, request, size }: Message, view: DataView): void {
    if (this.job?.call !== call) this.stop();
    this.job ??= { call, data: new Uint8Array(size), filled: 0, isRunning: false };
    const { job } = this;
    job.data.set(new Uint8Array(view.buffer, view.byteOffset, view.byteLength), job.filled);
    job.filled += view.byteLength;
    if (job.filled < size) this.say("busy", { call });
    else this.start(call, request, job.data);
    job.isRunning = job.filled === size;
  }

  private start(call: number, request: Request, data: Uint8Array<ArrayBuffer>): void {
    this.worker ??= new Worker(this.script);
    this.worker.onmessage = (event) => this.finish(call, event.data);
    this.worker.onerror = ({ message = "this page may not start one" }) => {
      this.stop();
      const failure = { kind: "device", message: `the worker that runs gpu.js failed: ${message}` };
      this.finish(call, { reply: { failure }, data: new Uint8Array() });
    };
    this.worker.postMessage({ request, data }, [data.buffer]);
  }

  private finish(call: number, { reply, data }: Answer): void {
    this.job = undefined;
    for (let start = 0; start < data.length; start += CHUNK_BYTES) {
      this.sent.push(data.buffer.slice(start, start + CHUNK_BYTES));
      this.say("part", { call }, this.sent.slice(-1));
    }
    this.say("reply", { call, reply, size: data.length });
  }
}

function scriptOf(engine: DataView<ArrayBuffer>): Blob {
  return new Blob([engine, "\nengine.serve();"], { type: "text/javascript" });
}

export default {
  initialize({ model, signal }: { model: Model; signal: AbortSignal }) {
    const link = new Link(model);
    model.on("msg:custom", (message, views) =>
      link.hear(message, views as DataView<ArrayBuffer>[]),
    );
    addEventListener("pagehide", () => link.say("bye"), { signal });
    signal.addEventListener("abort", () => link.close());
    // The first page to answer gets the work, and that should be one that somebody looks at.
    if (document.hidden) setTimeout(() => link.say("hello"), 300);
    else link.say("hello");
  },
};

/** The module of every view. It is sent once for each, so it borrows its code from the runtime. */

import { type Listener, type Model, type Mount, runtime } from "./registry";

export default () => {
  let started: Promise<Mount>;
  return {
    // This must not wait: anywidget drops a model's messages if it takes two seconds to start.
    initialize({ model, signal }: { model: Model; signal: AbortSignal }) {
      const early: [never, DataView[]][] = [];
      let hear: Listener<never> = (...message) => early.push(message);
      model.on("msg:custom", (message, buffers) => hear(message as never, buffers));
      const listen = (listener: Listener<never>) => {
        hear = listener;
        for (const message of early.splice(0)) listener(...message);
      };
      const stub = { model, closed: signal, listen };
      started = runtime(model.get("_runtime") as string).promise.then((start) => start(stub));
    },
    async render({ el, signal }: { el: HTMLElement; signal: AbortSignal }) {
      (await started)(el, signal);
    },
  };
};

/** The module of every view. It is sent once for each, so it borrows its code from the runtime. */

import { type Create, forget, type Listener, type Model, type Mount, slot } from "./registry";

export default () => {
  let mounted: Promise<Mount>;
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
      const key = model.get("_key") as string;
      mounted = slot<Create>(model.get("_runtime") as string).promise.then((create) =>
        create({ model, listen }),
      );
      mounted.then(slot<Mount>(key).resolve);
      signal.addEventListener("abort", () => forget(key));
    },
    async render({ el, signal }: { el: HTMLElement; signal: AbortSignal }) {
      (await mounted)(el, signal);
    },
  };
};

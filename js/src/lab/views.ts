/**
 * Shows a view's saved picture, and swaps in the live view if its kernel is there.
 *
 * A plain widget would say "model not found" in a notebook that has been reopened.
 */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { type IRenderMime, IRenderMimeRegistry } from "@jupyterlab/rendermime";
import { Widget } from "@lumino/widgets";
import { html } from "../dom";
import { type Mount, slot } from "../registry";

const TYPE = "application/vnd.gpu-notebook.view+json";

class Output extends Widget implements IRenderMime.IRenderer {
  private key?: string;
  private isLive = false;
  private shown = new AbortController();

  constructor(private readonly registry: IRenderMimeRegistry) {
    super();
  }

  async renderModel(model: IRenderMime.IMimeModel): Promise<void> {
    const { key } = model.data[TYPE] as { key: string };
    const isNew = key !== this.key;
    if (isNew) {
      this.shown.abort();
      [this.key, this.isLive, this.shown] = [key, false, new AbortController()];
      const { signal } = this.shown;
      slot<Mount>(key).promise.then((mount) => {
        if (signal.aborted) return;
        this.isLive = true;
        mount(this.node, signal);
      });
    }
    const picture = this.isLive ? null : await this.picture(model);
    if (picture && !this.isLive) this.node.replaceChildren(picture);
  }

  override dispose(): void {
    this.shown.abort();
    super.dispose();
  }

  /** As an image, SVG can run no script, so it needs no trust. */
  private async picture(model: IRenderMime.IMimeModel): Promise<HTMLElement> {
    const { "image/svg+xml": image, "text/plain": text } = model.data;
    if (typeof image === "string") {
      const src = `data:image/svg+xml,${encodeURIComponent(image)}`;
      return html("img", { src, alt: `${text}`.split("\n")[0], style: "max-width: 100%" });
    }
    const renderer = this.registry.createRenderer(
      "text/markdown" in model.data ? "text/markdown" : "text/plain",
    );
    await renderer.renderModel(model);
    return renderer.node;
  }
}

export const views: JupyterFrontEndPlugin<void> = {
  id: "gpu-notebook:views",
  description: "Shows gpu_notebook's views live, or as pictures when their kernel has gone.",
  autoStart: true,
  requires: [IRenderMimeRegistry],
  activate(_, registry: IRenderMimeRegistry) {
    const factory = { safe: true, mimeTypes: [TYPE], createRenderer: () => new Output(registry) };
    registry.addFactory(factory, -20); // Before the widgets' own renderer.
  },
};

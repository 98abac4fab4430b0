/**
 * Shows a view's saved picture, and swaps in the live view if its kernel is there.
 *
 * A plain widget would say "model not found" in a notebook that has been reopened.
 */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { type IRenderMime, IRenderMimeRegistry } from "@jupyterlab/rendermime";
import { Widget } from "@lumino/widgets";
import { html } from "../dom";
import { type LiveView, views as liveViews, watch } from "../registry";
import { keepPictures, noteOnScreen, type Owns, ownViews, TYPE } from "./pictures";

class Output extends Widget implements IRenderMime.IRenderer {
  private key?: string;
  private view?: LiveView;
  private live?: AbortController;
  private readonly life = new AbortController();

  constructor(
    private readonly registry: IRenderMimeRegistry,
    private readonly owns: Owns,
  ) {
    super();
    watch("start", (key) => key === this.key && this.goLive(key), this.life.signal);
  }

  async renderModel(model: IRenderMime.IMimeModel): Promise<void> {
    const { key } = model.data[TYPE] as { key: string };
    if (key !== this.key) {
      this.key = key;
      this.goLive(key);
    }
    const picture = this.live ? null : await this.picture(model);
    if (picture && !this.live) this.node.replaceChildren(picture);
  }

  override dispose(): void {
    this.live?.abort();
    this.life.abort();
    super.dispose();
  }

  private goLive(key: string): void {
    const found = liveViews.get(key);
    const view = found && this.owns(found) ? found : undefined;
    if (view === this.view) return;
    this.live?.abort();
    [this.view, this.live] = [view, undefined];
    if (!view) return;
    this.live = new AbortController();
    view.mount(this.node, this.live.signal);
    noteOnScreen(key, view, this.live.signal);
  }

  /** As an image, SVG can run no script, so it needs no trust. */
  private async picture(model: IRenderMime.IMimeModel): Promise<HTMLElement> {
    const { "image/svg+xml": svg, "image/png": png, "text/plain": text } = model.data;
    if (svg || png) {
      const src = svg
        ? `data:image/svg+xml,${encodeURIComponent(`${svg}`)}`
        : `data:image/png;base64,${png}`;
      return html("img", { src, alt: `${text}`.split("\n")[0], style: "max-width: 100%" });
    }
    const renderer = this.registry.createRenderer(
      "text/markdown" in model.data ? "text/markdown" : "text/plain",
    );
    await renderer.renderModel(model);
    return renderer.node;
  }
}

function addRenderer(registry: IRenderMimeRegistry, owns: Owns): void {
  const createRenderer = () => new Output(registry, owns);
  registry.addFactory({ safe: true, mimeTypes: [TYPE], createRenderer }, -20); // Before widgets'.
}

/** The part of one that we use. Each notebook has a registry of its own. */
interface NotebookPanel {
  content: { rendermime: IRenderMimeRegistry };
}

export const views: JupyterFrontEndPlugin<void> = {
  id: "gpu-notebook:views",
  description: "Shows gpu_notebook's views live, or as pictures when their kernel has gone.",
  autoStart: true,
  requires: [IRenderMimeRegistry],
  activate(app, registry: IRenderMimeRegistry) {
    addRenderer(registry, () => true); // For consoles.
    app.docRegistry.addWidgetExtension("Notebook", {
      createNew(panel, context) {
        const owns = ownViews(context);
        addRenderer((panel as unknown as NotebookPanel).content.rendermime, owns);
        keepPictures(context, owns);
      },
    });
  },
};

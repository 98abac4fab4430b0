/** What every view does as Python comes and goes: its notice, its controls and its picture. */

import { Connection } from "./connection";
import { html } from "./dom";
import {
  announce,
  type LiveView,
  type Mount,
  type Picture,
  type Run,
  type Stub,
  views,
} from "./registry";

export type Create = (connection: Connection) => Mount;

export async function startView(stub: Stub, create: Create): Promise<Mount> {
  const connection = await Connection.open(stub);
  const { key } = connection;
  const draw = create(connection);
  let fromPython: Picture | null = null;
  const view: LiveView = {
    mount(element, signal) {
      draw(element, signal);
      showProblem(element, connection.problem);
      connection.onChange(() => showProblem(element, connection.problem), signal);
    },
    foreignRun() {
      const run = stub.model.get("_run") as Run;
      return run.id && run.client !== connection.kernel?.clientId ? run : undefined;
    },
    kernel: connection.kernel?.id,
    picture: () => connection.picture() ?? fromPython,
  };
  if (connection.hasEnded) return view.mount;

  // Python answers with its latest picture, which this page may have missed.
  const greet = () => connection.send({ _hello: true });
  connection.onChange(() => {
    if (!connection.isLost) greet();
    if (!connection.hasEnded || views.get(key) !== view) return;
    announce("picture", key);
    views.delete(key);
  });
  views.set(key, view);
  announce("start", key);
  stub.model.on("change:_run", () => {
    if (!connection.hasEnded) announce("start", key);
  });
  connection.start((picture) => {
    fromPython = picture;
    announce("picture", key);
  });
  greet();
  return view.mount;
}

/** A view with no control that needs Python loses nothing, and so says nothing. */
function showProblem(element: HTMLElement, problem: string | null): void {
  const groups = element.querySelectorAll<HTMLFieldSetElement>(".gn-python");
  for (const group of groups) group.disabled = problem !== null;
  element.querySelector(".gn-lost")?.remove();
  if (problem === null || !groups.length) return;
  element.querySelector(".gn")?.append(html("div", { class: "gn-lost", role: "alert" }, problem));
}

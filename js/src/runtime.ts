/** The module of the one hidden widget, which carries the code of all views. */

import "uplot/dist/uPlot.min.css";
import "./style.css";
import "./live.css";
import "./canvas/style.css";
import "./profile/style.css";
import { canvas } from "./canvas/view";
import { answerProbe, checklist } from "./checklist/view";
import { curve } from "./curve/view";
import { graph } from "./graph/view";
import { type Create, startView } from "./live";
import { profile } from "./profile/view";
import { type Model, runtime } from "./registry";

const KINDS: Record<string, Create> = {
  canvas,
  checklist,
  curve,
  graph,
  probe: answerProbe,
  profile,
};

export default {
  initialize({ model }: { model: Model }) {
    runtime(model.get("_key") as string).resolve((stub) =>
      startView(stub, KINDS[stub.model.get("_kind") as string]),
    );
  },
};

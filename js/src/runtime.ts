/** The module of the one hidden widget, which carries the code of all views. */

import "uplot/dist/uPlot.min.css";
import "./style.css";
import "./profile/style.css";
import { answerProbe, checklist } from "./checklist/view";
import { curve } from "./curve/view";
import { graph } from "./graph/view";
import { profile } from "./profile/view";
import { type Create, type Model, slot } from "./registry";

const KINDS: Record<string, Create> = { checklist, curve, graph, probe: answerProbe, profile };

export default {
  initialize({ model }: { model: Model }) {
    const create: Create = (link) => KINDS[link.model.get("_kind") as string](link);
    slot<Create>(model.get("_key") as string).resolve(create);
  },
};

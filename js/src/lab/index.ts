/** The JupyterLab extension. */

import { highlighting } from "./highlighting";
import { views } from "./views";

export default [highlighting, views];

/** Colours a `%%gpukernel` cell by the language that its first line names. */

import { Compartment, EditorState, type Extension, Prec } from "@codemirror/state";
import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import {
  EditorExtensionRegistry,
  IEditorExtensionRegistry,
  IEditorLanguageRegistry,
} from "@jupyterlab/codemirror";
import { languageOf } from "./language";

const HEAD = 500; // Characters that are enough to hold the magic's line.

export const highlighting: JupyterFrontEndPlugin<void> = {
  id: "gpu-notebook:highlighting",
  description: "Highlights C++, JavaScript and OpenCL C in %%gpukernel cells.",
  autoStart: true,
  requires: [IEditorExtensionRegistry, IEditorLanguageRegistry],
  async activate(_, extensions: IEditorExtensionRegistry, languages: IEditorLanguageRegistry) {
    const grammars = new Map<string | null, Extension>();
    for (const type of ["text/x-c++src", "text/javascript"]) {
      grammars.set(type, Prec.highest((await languages.getLanguage(type))?.support ?? []));
    }
    const factory = ({ model }: { model: { sharedModel: { getSource(): string } } }) => {
      const grammar = new Compartment();
      const first = languageOf(model.sharedModel.getSource().slice(0, HEAD));
      const follow = EditorState.transactionExtender.of(({ startState, newDoc }) => {
        const [old, now] = [startState.doc, newDoc].map((doc) =>
          languageOf(doc.sliceString(0, HEAD)),
        );
        return old === now ? null : { effects: grammar.reconfigure(grammars.get(now) ?? []) };
      });
      return EditorExtensionRegistry.createImmutableExtension([
        grammar.of(grammars.get(first) ?? []),
        follow,
      ]);
    };
    extensions.addExtension({ name: "gpu-notebook:highlighting", factory });
  },
};

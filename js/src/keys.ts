/**
 * Which keys are a view's, and which are the notebook's.
 *
 * JupyterLab looks for shortcuts as a key bubbles up, so a view can stop it on the way. Notebook 7
 * looks on the document as the key goes down, before the view sees it. It ignores any key whose
 * target has the attribute below; on the view's root that would not hold against the notebook's
 * `:focus` selectors. So the target has it just while one of the view's keys passes the document.
 */

const NO_SHORTCUTS = "data-lm-suppress-shortcuts";
const EDITING = /^(a|c|v|x|y|z|Backspace|Delete|Home|End|Arrow\w+)$/i;
const TEXT_FIELD = "textarea, input:read-write";

const views = new WeakSet<EventTarget>();

/** Whether it is a shortcut of the notebook or the browser, such as Ctrl+S, Shift+Enter or F11. */
export function isShortcut(event: KeyboardEvent): boolean {
  const { key, target } = event;
  if (event.getModifierState("AltGraph")) return false; // It types a character.
  if (target instanceof Element && target.matches(TEXT_FIELD) && EDITING.test(key)) return false;
  if (event.ctrlKey || event.metaKey || event.altKey) return true;
  return (event.shiftKey && key === "Enter") || /^F\d+$/.test(key);
}

/**
 * Keeps from the notebook all keys but its shortcuts, while the focus is in `view`.
 *
 * Escape gives the focus back to the cell. If the view has a use for Escape, a second press does.
 */
export function keepKeys(view: HTMLElement): void {
  view.tabIndex = -1; // Or a click between its controls would give the keys to the cell.
  views.add(view);
  window.addEventListener("keydown", hideKey, { capture: true }); // A repeat adds nothing.
  view.addEventListener("keydown", unhideKey, { capture: true });
  let hasUsedEscape = false;
  view.addEventListener("pointerdown", () => {
    hasUsedEscape = false;
  });
  view.addEventListener("keydown", (event) => {
    const isEscape = event.key === "Escape";
    const leaves = isEscape && (hasUsedEscape || !event.defaultPrevented);
    hasUsedEscape = isEscape && !leaves;
    if (leaves) view.closest<HTMLElement>(".jp-Cell")?.focus({ preventScroll: true });
    else if (!isShortcut(event)) event.stopPropagation();
  });
}

function hideKey(event: KeyboardEvent): void {
  const path = event.composedPath();
  if (path.some((target) => views.has(target)) && !isShortcut(event)) {
    (path[0] as Element).setAttribute(NO_SHORTCUTS, "true");
  }
}

function unhideKey(event: KeyboardEvent): void {
  (event.target as Element).removeAttribute(NO_SHORTCUTS);
}

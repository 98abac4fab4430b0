/** The counts beside the source. */

import { html } from "../dom";

interface Cell {
  figure: string;
  among: string;
  level: "" | "warning" | "bad";
  note: string;
}

export interface Column {
  title: string;
  unit: string;
  cells: Record<number, Cell | undefined>;
}

export class Table {
  readonly element = html("div", {
    class: "gn-lines",
    tabindex: 0,
    "aria-label": "Counts by line",
  });
  private readonly rows = new Map<number, HTMLElement>();

  constructor(code: [number, string][], columns: Column[], choose: (line: number) => void) {
    const titles = columns.map(({ title, unit }) =>
      html(
        "th",
        { scope: "col" },
        title,
        html("small", {}, unit.replace("/", "/\u200b") || "\u00a0"),
      ),
    );
    for (const [line, text] of code) {
      const cells = columns.map((column) => column.cells[line]);
      const level = ["bad", "warning"].find((name) => cells.some((cell) => cell?.level === name));
      const isAfterGap = this.rows.size > 0 && !this.rows.has(line - 1);
      const row = html(
        "tr",
        { "data-level": level ?? "", class: isAfterGap ? "gn-after-gap" : "" },
        ...cells.map(figure),
        html("th", { scope: "row" }, `${line}`),
        html("td", { class: "gn-code" }, text),
      );
      row.addEventListener("click", () => choose(line));
      this.rows.set(line, row);
    }
    const head = html("thead", {}, html("tr", {}, ...titles, html("td"), html("td")));
    this.element.append(html("table", {}, head, html("tbody", {}, ...this.rows.values())));
  }

  /** Show which line the picture is of. Only the table scrolls, never the notebook. */
  mark(line: number | undefined): void {
    for (const [number, row] of this.rows) row.ariaCurrent = number === line ? "true" : null;
    const row = line === undefined ? undefined : this.rows.get(line);
    if (!row) return;
    const { scrollTop, clientHeight } = this.element;
    const below = row.offsetTop + 2 * row.offsetHeight - clientHeight;
    this.element.scrollTop = Math.min(Math.max(scrollTop, below), row.offsetTop - 60);
  }
}

function figure(cell: Cell | undefined): HTMLElement {
  if (!cell) return html("td");
  const among = cell.among && html("small", {}, ` ${cell.among.replace("x", "×")}`);
  return html("td", { "data-level": cell.level, title: cell.note }, cell.figure, among);
}

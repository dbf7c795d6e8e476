// Sorts and narrows the tables that the page came with.

import { go } from "address.js";
import { all } from "dom.js";

const byText = new Intl.Collator("en", { numeric: true }).compare;
const tables = all("table.sortable").map((table) => ({
  table,
  key: `sort.${table.id}`,
  rows: [...table.tBodies[0].rows],
  order: 0,
}));

/** Hide the rows whose runs `keeps` all refuses, and tables that are left with none. Null keeps everything. */
export function narrowTables(keeps) {
  for (const { table, rows } of tables) {
    const aboutRuns = rows.filter((row) => row.dataset.runs);
    for (const row of aboutRuns) row.hidden = !isKept(row, keeps);
    const shown = aboutRuns.filter((row) => !row.hidden).length;
    const card = table.closest(".card");
    card.hidden = aboutRuns.length > 0 && shown === 0;
    card.querySelector(".narrowed").textContent =
      shown < aboutRuns.length ? `${shown} of ${aboutRuns.length} rows` : "";
  }
  for (const card of all(".card[data-runs]")) card.hidden = !isKept(card, keeps);
}

function isKept(holder, keeps) {
  return !keeps || JSON.parse(holder.dataset.runs).some(keeps);
}

/** Put each table in the order that the state asks for. */
export function sortTables(state) {
  for (const one of tables) {
    const headings = one.table.tHead.rows[0].cells;
    const asked = Number(state.get(one.key));
    const order = headings[Math.abs(asked) - 1] ? asked : 0;
    if (order === one.order) continue;
    one.order = order;
    one.table.closest("details")?.setAttribute("open", "");
    for (const heading of headings) heading.removeAttribute("aria-sort");
    headings[Math.abs(order) - 1]?.setAttribute("aria-sort", order > 0 ? "ascending" : "descending");
    one.table.tBodies[0].append(...(order ? one.rows.toSorted(comparing(order)) : one.rows));
  }
}

function comparing(order) {
  const column = Math.abs(order) - 1;
  const sign = Math.sign(order);
  return (oneRow, otherRow) => {
    const one = oneRow.cells[column];
    const other = otherRow.cells[column];
    if (one.dataset.value === undefined) return sign * byText(one.textContent, other.textContent);
    const emptyLast = (one.dataset.value === "") - (other.dataset.value === "");
    return emptyLast || sign * (one.dataset.value - other.dataset.value);
  };
}

/** A click on a heading sorts upward, then downward, then as the table came. */
export function listenToHeadings() {
  for (const one of tables) {
    one.table.tHead.addEventListener("click", ({ target }) => {
      const column = target.closest("th").cellIndex + 1;
      const next = { [column]: -column, [-column]: null };
      go({ [one.key]: one.order in next ? next[one.order] : column }, { stay: true });
    });
  }
}

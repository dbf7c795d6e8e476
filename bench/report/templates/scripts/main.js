// Shows what the address asks for: the narrowed report, or a run.

import { listenToActions } from "actions.js";
import { currentState, followAddress } from "address.js";
import { all, element } from "dom.js";
import { applyFilters, listenToFilters } from "filters.js";
import { narrowPlots, watchPlots } from "plots.js";
import { runView } from "run.js";
import { listenToHeadings, narrowTables, sortTables } from "tables.js";
import { startTheme } from "theme.js";

const overview = document.getElementById("overview");
const runPane = document.getElementById("run");
let narrowedBy = null;
let lastFocused = null;

function narrow(state) {
  const { keeps, chosen } = applyFilters(state);
  if (chosen === narrowedBy) return;
  narrowedBy = chosen;
  narrowTables(keeps);
  narrowPlots(keeps);
  for (const group of all(".narrows").reverse()) {
    group.hidden = all(".card", group).every((card) => card.closest(".card[hidden]"));
    const link = document.querySelector(`nav a[data-section="${group.id}"]`);
    if (link) link.hidden = group.hidden;
  }
}

async function show(state) {
  narrow(state);
  sortTables(state);
  const run = state.get("run");
  const view = run === null ? [] : await runView(state);
  if (String(state) !== String(currentState())) return null; // the reader has gone on meanwhile
  runPane.replaceChildren(element("div", {}, view));
  const returning = overview.hidden && run === null;
  runPane.hidden = run === null;
  overview.hidden = run !== null;
  if (returning) lastFocused?.focus({ preventScroll: true }); // the keyboard goes on from where it left
  return run === null ? document.getElementById(state.get("at")) : runPane;
}

overview.addEventListener("focusin", ({ target }) => (lastFocused = target));
startTheme();
listenToActions();
listenToFilters();
listenToHeadings();
await followAddress(show);
watchPlots();
document.body.classList.add("ready");

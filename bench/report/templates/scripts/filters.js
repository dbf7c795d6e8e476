// Filters by setting: which runs they leave, and the controls that set them.

import { currentState, go } from "address.js";
import { all, counted } from "dom.js";

const { runs, filters } = JSON.parse(document.getElementById("filter-data").textContent);
const boxes = all("#filters input");

/** The names of the runs that have one of the chosen values of every filter, other than `ignoredKey`. */
function matching(state, ignoredKey) {
  let left = runs.map((_, number) => number);
  for (const [key, byValue] of Object.entries(filters)) {
    if (key === ignoredKey || !state.has(key)) continue;
    const chosen = state.getAll(key).filter((value) => Object.hasOwn(byValue, value));
    const allowed = new Set(chosen.flatMap((value) => byValue[value]));
    left = left.filter((number) => allowed.has(number));
  }
  return new Set(left.map((number) => runs[number]));
}

/** Set the controls and the counts. Returns the filters in words, and a test of a run's name (null without filters). */
export function applyFilters(state) {
  const others = new Map(Object.keys(filters).map((key) => [key, matching(state, key)]));
  for (const box of boxes) {
    const count = filters[box.name][box.value].filter((number) => others.get(box.name).has(runs[number])).length;
    box.checked = state.getAll(box.name).includes(box.value);
    box.labels[0].querySelector(".count").textContent = count;
    box.labels[0].classList.toggle("empty", count === 0);
    if (box.checked) box.closest("details").open = true;
  }
  const active = Object.keys(filters).some((key) => state.has(key));
  const left = matching(state);
  const total = counted(runs.length, "run");
  document.getElementById("run-count").textContent = active ? `${left.size} of ${total}` : total;
  const chosen = chosenText(state);
  document.getElementById("chosen").textContent = chosen;
  document.body.classList.toggle("filtered", active);
  document.body.classList.toggle("no-match", active && left.size === 0);
  return { chosen, keeps: active ? (name) => left.has(name) : null };
}

function chosenText(state) {
  return all("#filters details[data-key]")
    .filter((group) => state.has(group.dataset.key))
    .map((group) => `${group.querySelector("summary").textContent}: ${state.getAll(group.dataset.key).join(", ")}`)
    .join(" · ");
}

/** Make the controls change the address. */
export function listenToFilters() {
  const panel = document.getElementById("filters");
  if (!panel) return;
  panel.open = matchMedia("(min-width: 60rem)").matches;
  panel.addEventListener("change", ({ target }) => {
    const values = boxes.filter((box) => box.name === target.name && box.checked).map((box) => box.value);
    go({ [target.name]: values, run: null, vs: null }, { stay: !currentState().has("run") });
  });
  document.getElementById("clear").addEventListener("click", () => {
    go(Object.fromEntries(Object.keys(filters).map((key) => [key, null])), { stay: true });
    panel.querySelector("summary").focus({ preventScroll: true });
  });
}

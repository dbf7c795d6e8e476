// All that the reader has chosen lives in the address, after the #, so that links, Back and reload keep it:
//   KEY=VALUE   a filter; a key may repeat
//   sort.TABLE  a column's number, negative if descending
//   at          a section
//   run, vs     the open run, and the run beside it
// The place on the page is kept in the history's entry.

const OLD_RUN_LINK = "run-";
const PLACE_DELAY_MS = 100;

let show;
let reportPlace = 0; // to come back to from a run
let moving = 0; // while views are being swapped, the scroll position is not the reader's

/** The state that the address holds. */
export function currentState() {
  const text = location.hash.slice(1);
  if (text.includes("=") || !text) return new URLSearchParams(text);
  return new URLSearchParams(text.startsWith(OLD_RUN_LINK) ? `run=${text.slice(OLD_RUN_LINK.length)}` : `at=${text}`);
}

/** The address of the current state with some keys changed. A value may be a list, or null to remove the key. */
export function addressWith(changes) {
  const state = currentState();
  for (const [key, values] of Object.entries(changes)) {
    state.delete(key);
    for (const value of [values ?? []].flat()) state.append(key, value);
  }
  return `#${state}`;
}

/** The changes that open a run. */
export function opening(run, beside = null) {
  return { run, vs: beside, at: null };
}

/** Go to another state. With `stay`, the page is not scrolled. */
export function go(changes, { stay = false } = {}) {
  const address = addressWith(changes);
  rememberPlace();
  const entry = stay ? history.state : null;
  if (address === (location.hash || "#")) history.replaceState(entry, "");
  else history.pushState(entry, "", address);
  return visit({ stay });
}

/** Call `render(state)` now and whenever the address changes. It resolves to the element to go to, if any. */
export function followAddress(render) {
  show = render;
  history.scrollRestoration = "manual";
  let timer;
  addEventListener("scroll", () => {
    clearTimeout(timer);
    timer = setTimeout(rememberPlace, PLACE_DELAY_MS);
  });
  addEventListener("popstate", () => visit({ stay: false }));
  return visit({ stay: false });
}

function rememberPlace() {
  if (moving) return;
  history.replaceState({ place: scrollY }, "");
  if (!currentState().has("run")) reportPlace = scrollY;
}

async function visit({ stay }) {
  const address = location.hash;
  const place = history.state?.place;
  moving++;
  try {
    const target = await show(currentState());
    if (stay || address !== location.hash) return;
    target?.focus({ preventScroll: true });
    if (place === undefined && target) target.scrollIntoView();
    else scrollTo(0, place ?? reportPlace);
  } finally {
    moving--;
  }
}

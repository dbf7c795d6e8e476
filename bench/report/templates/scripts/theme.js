// Light or dark: as the system is set, unless the reader switches. Paper is always light.

const KEY = "draftbench-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
let chosen = null;

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  dispatchEvent(new Event("themechange"));
}

function isDark() {
  return chosen ? chosen === "dark" : system.matches;
}

function showTheme() {
  setTheme(isDark() ? "dark" : "light");
  document.getElementById("theme").ariaPressed = String(isDark());
}

/** A mail program's viewer may allow no storage, and the choice then lasts until a reload. */
function withStorage(use) {
  try {
    use(localStorage);
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
  }
}

/** Call it before anything else listens for printing. */
export function startTheme() {
  withStorage((storage) => (chosen = storage.getItem(KEY)));
  showTheme();
  system.addEventListener("change", showTheme);
  addEventListener("beforeprint", () => setTheme("light"));
  addEventListener("afterprint", showTheme);
  document.getElementById("theme").addEventListener("click", () => {
    chosen = isDark() ? "light" : "dark";
    withStorage((storage) => storage.setItem(KEY, chosen));
    showTheme();
  });
}

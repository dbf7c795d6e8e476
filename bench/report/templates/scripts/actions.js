// What links and buttons do, wherever they stand on the page.

import { addressWith, go, opening } from "address.js";
import { all, element } from "dom.js";
import { packedBlob } from "packed.js";

const COPIED_MS = 1500;

async function download(button) {
  const address = URL.createObjectURL(await packedBlob(button.dataset.download, "application/octet-stream"));
  element("a", { href: address, download: button.dataset.name }).click();
}

async function copy(button) {
  const code = button.parentElement.querySelector("code");
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(code); // the clipboard is closed to pages served over plain HTTP
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), COPIED_MS);
}

/** A link keeps the filters and the sorting, also when it is copied or opened in a new tab. */
function changesOf(link) {
  const target = new URLSearchParams(link.hash.slice(1));
  return { ...opening(target.get("run"), target.get("vs")), at: target.get("at") };
}

function unfoldForPrint() {
  const folded = all("details.card:not([open])");
  for (const card of folded) card.open = true;
  addEventListener("afterprint", () => folded.forEach((card) => (card.open = false)), { once: true });
}

/** Listen for clicks on links within the page and on download and copy buttons, and for printing. */
export function listenToActions() {
  addEventListener("beforeprint", unfoldForPrint);
  const linkAt = (event) => event.target.closest?.("a[href^='#']");
  for (const type of ["pointerdown", "focusin"]) {
    document.addEventListener(type, (event) => {
      const link = linkAt(event);
      if (link) link.href = addressWith(changesOf(link));
    });
  }
  document.addEventListener("click", (event) => {
    const link = linkAt(event);
    const button = event.target.closest("button");
    if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
      event.preventDefault();
      go(changesOf(link));
    }
    if (button?.dataset.download) download(button);
    if (button?.matches(".copy")) copy(button);
  });
}

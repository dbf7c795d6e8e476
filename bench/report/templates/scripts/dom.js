// Building elements. Strings only ever become text nodes, so users' text stays text.

/** An element. `properties` are the DOM's, such as `className`; children that are null, false or "" are skipped. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return made;
}

/** The elements that match a selector, as an array. */
export function all(selector, within = document) {
  return [...within.querySelectorAll(selector)];
}

/** A paragraph of secondary text. */
export function quiet(...children) {
  return element("p", { className: "quiet" }, children);
}

/** `1 error` or `1,200 errors`. */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

// The view of one run, or of two side by side. A run is a record of page/runs.py.

import { addressWith, go, opening } from "address.js";
import { element, quiet } from "dom.js";
import { packedJson } from "packed.js";
import { differences, mistakes } from "utterances.js";

function link(text, run, beside) {
  return element("a", { href: addressWith(opening(run, beside)) }, text);
}

function figures(run) {
  const tiles = run.figures.map(({ name, value, remark }) =>
    element(
      "div",
      {},
      element("dt", {}, name),
      element("dd", {}, element("b", {}, value), element("small", {}, remark)),
    ),
  );
  return element("dl", { className: "figures" }, tiles);
}

function command(run) {
  if (!run.command) return null;
  const button = element("button", { className: "copy", ariaLive: "polite" }, "Copy");
  return element("div", { className: "command" }, element("code", {}, run.command), button);
}

function summary(run, side) {
  return element(
    "div",
    { className: "card" },
    side && element("h3", {}, element("span", { className: "side" }, side), link(run.system, run.name)),
    figures(run),
    run.notes.length > 0 &&
      element(
        "ul",
        { className: "notes" },
        run.notes.map((note) => element("li", {}, note)),
      ),
    !side && command(run),
  );
}

function facts(run) {
  const pairs = Object.entries(run.facts).map(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);
  return element(
    "details",
    { className: "card" },
    element("summary", {}, "Signature, settings and counts"),
    element("dl", {}, pairs),
  );
}

function differingFacts(run, other) {
  const names = Object.keys({ ...run.facts, ...other.facts }).filter((name) => run.facts[name] !== other.facts[name]);
  const row = (name) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, name),
      [run, other].map((one) => element("td", {}, one.facts[name] ?? "-")),
    );
  const head = element(
    "thead",
    {},
    element(
      "tr",
      {},
      ["Differs in", "A", "B"].map((text) => element("th", {}, text)),
    ),
  );
  const table = element("table", { className: "facts" }, head, element("tbody", {}, names.map(row)));
  return element(
    "details",
    { className: "card" },
    element("summary", {}, "What differs in their settings and counts"),
    table,
  );
}

function verdict(run, other) {
  const tested = [
    [run, other],
    [other, run],
  ].find(([one, base]) => one.baseline === base.name);
  if (tested)
    return element(
      "p",
      { className: "verdict" },
      `${tested[0] === run ? "A against B" : "B against A"}: ${tested[0].test}`,
    );
  return quiet(
    "These two were not tested against each other. For a paired test, name one of them in ",
    element("code", {}, "draftbench report --baseline"),
    ".",
  );
}

function chooser(run, other, peers) {
  if (!peers.length) return null;
  const options = peers.map((peer) => new Option(peer.choice, peer.name, false, peer === other));
  const select = element("select", { id: "beside" }, new Option("No other run", ""), options);
  select.addEventListener("change", async () => {
    await go({ vs: select.value || null }, { stay: true });
    document.getElementById("beside").focus();
  });
  const baseline = !other && peers.find((peer) => peer.name === run.baseline);
  return element(
    "p",
    { className: "chooser" },
    element("label", { htmlFor: "beside" }, "Side by side with"),
    select,
    baseline && link("Compare with its baseline", run.name, baseline.name),
  );
}

function elsewhere(run, runs) {
  const links = run.elsewhere.map((name, at) => [at > 0 && " · ", link(runs.get(name).dataset, name)]);
  return links.length > 0 && quiet("The same system on ", links);
}

/** The children of the run's view, for the state's `run` and `vs`. */
export async function runView(state) {
  const runs = new Map((await packedJson("run-data")).map((run) => [run.name, run]));
  const run = runs.get(state.get("run"));
  const back = element("a", { href: addressWith(opening(null)), className: "back" }, "← The whole report");
  if (!run) return [back, element("h2", {}, "No such run"), quiet(`This report has no run named ${state.get("run")}.`)];
  const peers = [...runs.values()].filter((peer) => peer !== run && run.block && peer.block === run.block);
  const other = peers.find((peer) => peer.name === state.get("vs"));
  const block = run.block && (await packedJson(`block-${run.block}`));
  const top = [back, element("h2", {}, run.system), quiet(run.scope), elsewhere(run, runs), chooser(run, other, peers)];
  if (other) {
    const both = element("div", { className: "sides" }, summary(run, "A"), summary(other, "B"));
    return [top, both, verdict(run, other), differingFacts(run, other), differences(block, run, other)];
  }
  const unread = quiet("Its utterances could not be read; the report's first page says why.");
  return [top, summary(run), facts(run), block ? mistakes(block, run) : unread];
}

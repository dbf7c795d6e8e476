// A run's utterances and confusions, or those of two runs side by side. A block is of page/utterances.py.

import { counted, element, quiet } from "dom.js";

function edit(said, heard) {
  return [said && element("del", {}, said), said && heard && " ", heard && element("ins", {}, heard)];
}

function versionOf(block, run, at) {
  return block.rows[at].versions[block.runs[run.name].version[at]];
}

function errorsOf(block, run, at) {
  return block.runs[run.name].errors[at];
}

/** Why a clip took its route: each score, beside the threshold that it was held to. */
function reasons(own, run, at) {
  const held = (threshold) => (threshold === null ? "" : ` (threshold ${threshold})`);
  const token = own.weakestToken[at] ? `, weakest token “${own.weakestToken[at].trim()}”` : "";
  return [
    own.gateScore[at] !== null && `gate score ${own.gateScore[at]}${held(run.gateThreshold)}`,
    own.verifierScore[at] !== null && `verifier score ${own.verifierScore[at]}${held(run.verifierThreshold)}${token}`,
    own.trouble[at],
  ].filter(Boolean);
}

function transcript(block, run, at, side) {
  const own = block.runs[run.name];
  const { steps, cut } = versionOf(block, run, at);
  const words = steps.map((step) => [typeof step === "string" ? step : edit(...step), " "]);
  return element(
    "div",
    { className: "transcript" },
    element("p", { className: "words", dir: "auto" }, words, cut && element("i", {}, `(cut after ${block.cutAfter})`)),
    quiet(
      side && element("span", { className: "side" }, side),
      element("b", {}, counted(own.errors[at], "error")),
      own.route[at] && element("span", { className: "tag" }, own.route[at]),
      reasons(own, run, at).join("; "),
    ),
  );
}

function player(blockName, at) {
  const clip = document.getElementById(`clip-${blockName}-${at}`);
  return (
    clip && element("audio", { controls: true, preload: "none", src: `data:audio/mpeg;base64,${clip.textContent}` })
  );
}

function utterance(block, runs, at) {
  const row = block.rows[at];
  const sides = runs.length > 1 ? ["A", "B"] : [""];
  const written = [
    ["Reference", row.reference],
    ...runs.map((run, side) => [sides[side] || "Transcript", versionOf(block, run, at).text]),
  ];
  return element(
    "li",
    { className: "utterance" },
    element(
      "div",
      { className: "about" },
      element("span", { className: "id" }, row.id),
      element("span", {}, row.size),
      player(runs[0].block, at),
    ),
    element(
      "div",
      { className: "sides" },
      runs.map((run, side) => transcript(block, run, at, sides[side])),
    ),
    element(
      "details",
      {},
      element("summary", {}, "As written"),
      element(
        "dl",
        {},
        written.map(([name, text]) => [element("dt", {}, name), element("dd", { dir: "auto" }, text)]),
      ),
    ),
  );
}

function key(block) {
  const rules = block.ownRules
    ? ""
    : " The errors are the run's own, but its normalizer is not loaded here: built-in rules made these texts.";
  return quiet("Normalized text, as ", edit("reference", "transcript"), ".", rules);
}

function list(block, runs, positions) {
  return [
    key(block),
    element(
      "ol",
      { className: "utterances" },
      positions.map((at) => utterance(block, runs, at)),
    ),
  ];
}

function confusions(own) {
  const sampled = `Counted in a random ${own.sampledRows} of its ${counted(own.wrongRows, "utterance")} with errors.`;
  const items = own.confusions.map(([said, heard, count]) => element("li", {}, edit(said, heard), ` × ${count}`));
  return [
    element("h3", {}, "Commonest confusions"),
    own.sampledRows < own.wrongRows && quiet(sampled),
    element("ol", { className: "confusions" }, items),
  ];
}

/** The run's confusions, and the listed utterances that it got wrong, the worst first. */
export function mistakes(block, run) {
  const own = block.runs[run.name];
  const heading = element("h3", {}, "Utterances");
  if (!own.wrongRows) return [heading, element("p", {}, "No utterance has an error.")];
  const wrong = [...block.rows.keys()].filter((at) => own.errors[at]).sort((a, b) => own.errors[b] - own.errors[a]);
  const share = wrong.length === own.wrongRows ? "All" : `${wrong.length} of`;
  const count = `${share} its ${counted(own.wrongRows, "utterance")} with errors, the worst first.`;
  return [own.confusions.length > 0 && confusions(own), heading, element("p", {}, count), list(block, [run], wrong)];
}

/** The listed utterances that two runs transcribed differently, the largest change in errors first. */
export function differences(block, run, other) {
  const change = (at) => Math.abs(errorsOf(block, run, at) - errorsOf(block, other, at));
  const aligned = (one, at) => JSON.stringify(versionOf(block, one, at).steps);
  const differing = [...block.rows.keys()].filter((at) => change(at) || aligned(run, at) !== aligned(other, at));
  differing.sort((a, b) => change(b) - change(a));
  const found = counted(differing.length, "utterance");
  const partial = block.rows.length < block.wrongRows;
  const among = partial ? ` of the ${block.rows.length} that this page lists. Others may differ too` : "";
  const count = `Once normalized, the runs differ in ${found}${among}.`;
  const departed = run.baseline === other.name && block.runs[run.name].departed?.filter(([route]) => route);
  const routes = departed?.length > 1 && departed.map(([route, rows]) => `${route} ${rows}`).join(", ");
  return [
    element("h3", {}, "Where they differ"),
    element("p", {}, count),
    routes && quiet(`All texts that differ as written, by A's route: ${routes}.`),
    differing.length > 0 && list(block, [run, other], differing),
  ];
}

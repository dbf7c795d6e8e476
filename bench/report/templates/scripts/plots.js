// Narrows the plots to the chosen runs, and draws each when it comes near the screen.

import { go, opening } from "address.js";
import { element } from "dom.js";
import { packedBlob, packedJson } from "packed.js";
import { figureOf, heightOf, legendKey } from "traces.js";

const MOST_ROWS = 24;
const PRINT_WIDTH_PX = 660;
const CONFIG = {
  displaylogo: false,
  modeBarButtons: [["resetScale2d", "toImage"]],
  toImageButtonOptions: { format: "svg" },
};

const plots = Object.entries(await packedJson("plot-data")).map(([id, whole]) => {
  const card = document.getElementById(id);
  return { whole, card, canvas: card.querySelector(".canvas"), shown: null, near: false, drawnAs: null };
});
let library;

function loadLibrary() {
  library ??= packedBlob("plot-library", "text/javascript").then(
    (blob) =>
      new Promise((onload) => document.head.append(element("script", { src: URL.createObjectURL(blob), onload }))),
  );
  return library;
}

/** The plot without the points of other runs. A guide is drawn from all points, so it goes when any does. */
function narrowed(plot, keeps) {
  const isKept = (point) => !keeps || point.runs.every(keeps);
  const whole = plot.series.every((series) => series.points.every(isKept));
  const kept = plot.series
    .filter((series) => whole || series.style !== "guide")
    .map((series) => ({ ...series, points: series.points.filter(isKept) }));
  const matchingRows = plot.rows?.filter((row) =>
    kept.some((series) => series.points.some((point) => point.y === row)),
  );
  const rows = matchingRows?.slice(0, MOST_ROWS);
  const series = kept
    .map((one) => (rows ? { ...one, points: one.points.filter((point) => rows.includes(point.y)) } : one))
    .filter((one) => one.points.length);
  return { ...plot, series, rows, matchingRows };
}

function hasRuns(plot) {
  return plot.series.some((series) => series.points.some((point) => point.runs.length));
}

/** Show the points whose runs `keeps` accepts, and hide plots that are left with none. Null keeps everything. */
export function narrowPlots(keeps) {
  for (const plot of plots) {
    const { card, whole } = plot;
    const shown = narrowed(whole, whole.filtered ? keeps : null);
    plot.shown = shown;
    plot.drawnAs = null;
    card.hidden = whole.filtered && hasRuns(whole) && !hasRuns(shown);
    plot.canvas.style.height = `${heightOf(shown)}px`;
    card.querySelector(".legend").replaceChildren(...legend(shown));
    const cut = shown.matchingRows?.length > MOST_ROWS;
    const remark = cut ? `The first ${MOST_ROWS} of ${shown.matchingRows.length}; filter to see others` : "";
    card.querySelector(".narrowed").textContent = remark;
  }
  drawNearPlots();
}

function legend(plot) {
  const named = new Map(plot.series.filter((series) => series.name).map((series) => [series.name, legendKey(series)]));
  return [...named].map(([name, { sign, colour }]) =>
    element("li", {}, element("span", { style: `color: ${colour}`, ariaHidden: "true" }, sign), name),
  );
}

function draw(plot, width) {
  const styles = getComputedStyle(document.documentElement);
  const theme = (name) => styles.getPropertyValue(name).trim();
  const look = `${width} ${theme("--surface")}`;
  if (plot.drawnAs === look || !width) return;
  plot.drawnAs = look;
  const isNew = !plot.canvas.data;
  const { data, layout } = figureOf(plot.shown, width, theme);
  Plotly.react(plot.canvas, data, layout, CONFIG);
  if (isNew) listenToPoints(plot);
}

function listenToPoints(plot) {
  const runAt = ({ points: [{ curveNumber, pointNumber, x, y }] }) => {
    const { style, points } = plot.shown.series[curveNumber];
    const point = style === "map" ? points.find((cell) => cell.x === x && cell.y === y) : points[pointNumber];
    return point?.runs[0];
  };
  plot.canvas.on("plotly_hover", (event) => plot.canvas.classList.toggle("linked", Boolean(runAt(event))));
  plot.canvas.on("plotly_unhover", () => plot.canvas.classList.remove("linked"));
  plot.canvas.on("plotly_click", (event) => runAt(event) && go(opening(runAt(event))));
}

async function drawNearPlots() {
  for (const plot of plots.filter((one) => one.near)) {
    await loadLibrary();
    await new Promise((resume) => setTimeout(resume)); // so that the page answers between two plots
    draw(plot, plot.canvas.clientWidth);
  }
}

/** Draw plots as they are scrolled to, and again when the width or the theme changes. */
export function watchPlots() {
  const observer = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries)
        plots.find((plot) => plot.canvas === target).near = isIntersecting;
      drawNearPlots();
    },
    { rootMargin: "300px" },
  );
  for (const plot of plots) observer.observe(plot.canvas);
  for (const event of ["resize", "afterprint", "themechange"]) addEventListener(event, drawNearPlots);
  addEventListener("beforeprint", () => {
    for (const plot of globalThis.Plotly ? plots : []) draw(plot, plot.canvas.clientWidth && PRINT_WIDTH_PX);
  });
  if (plots.length) loadLibrary(); // printing cannot wait for it
}

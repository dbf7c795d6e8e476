// Turns a plot of bench/report/page/plot_types.py into plotly's traces and layout. It computes no figure.

const SHAPES = [
  ["circle", "●"],
  ["square", "■"],
  ["triangle-up", "▲"],
  ["diamond", "◆"],
  ["triangle-down", "▼"],
  ["cross", "✚"],
  ["star", "★"],
  ["x", "✖"],
];
const COLOURS = 8; // --series-0 and up, in page.css
const ROW_PX = 29;
const HEIGHT_PX = 340;
const MOST_LABELLED = 20; // points in a plot
const MOST_WRITTEN = 7; // cells along a side of a map that has their values in them
const LABEL_PX = { width: 70, height: 22 };
const HOVER_CHARACTERS = 44;

/** plotly reads some HTML in any text that it is given. */
function literal(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** Broken at spaces, or inside a word that is too long. */
function lines(text, length) {
  return text.match(new RegExp(`\\S.{0,${length - 1}}(?=\\s|$)|\\S{1,${length}}`, "gsu")) ?? [];
}

function hoverText({ hover: [name, ...facts] }) {
  const wrapped = (text) => lines(text, HOVER_CHARACTERS).map(literal).join("<br>");
  return [`<b>${wrapped(name)}</b>`, ...facts.map(wrapped)].join("<br>");
}

function pointsOf(plot) {
  return plot.series.filter((series) => series.style !== "guide").flatMap((series) => series.points);
}

function colourName(series) {
  return series.colour === null ? "--quiet" : `--series-${series.colour % COLOURS}`;
}

/** The sign and the CSS colour that stand for a series in a legend. */
export function legendKey(series) {
  const signs = { bars: "▇", guide: "┅" };
  return { sign: signs[series.style] ?? SHAPES[series.shape % SHAPES.length][1], colour: `var(${colourName(series)})` };
}

/** In pixels. It does not depend on the width, so that the page keeps its length while plots are drawn. */
export function heightOf(plot) {
  return plot.rows ? 64 + ROW_PX * plot.rows.length : HEIGHT_PX;
}

function errorBars(series, side, colour) {
  const { points } = series;
  if (points.every((point) => point.low === null && point.high === null)) return {};
  const bars = {
    array: points.map((point) => (point.high ?? point[side]) - point[side]),
    arrayminus: points.map((point) => point[side] - (point.low ?? point[side])),
    color: colour,
    thickness: 1,
    width: 0,
  };
  return { [`error_${side}`]: bars };
}

function seriesTrace(plot, series, theme) {
  const colour = theme(colourName(series));
  const { points } = series;
  const trace = {
    x: points.map((point) => point.x),
    y: points.map((point) => (plot.rows ? plot.rows.indexOf(point.y) : point.y)),
    hovertext: points.map(hoverText),
    hoverinfo: "text",
  };
  switch (series.style) {
    case "bars":
      return { ...trace, type: "bar", orientation: "h", marker: { color: colour } };
    case "guide":
      return {
        ...trace,
        mode: "lines",
        hoverinfo: "skip",
        line: { color: colour, width: 1, dash: "dot", shape: "vh" },
      };
    case "map":
      return mapTrace(plot, series, theme);
  }
  const symbol = SHAPES[series.shape % SHAPES.length][0];
  const marker = {
    color: colour,
    size: { dots: 5, mark: 15 }[series.style] ?? 11,
    opacity: series.style === "dots" ? 0.5 : 1,
    symbol: points.map((point) => (point.hollow ? `${symbol}-open` : symbol)),
    line: { color: theme("--surface"), width: series.style === "dots" ? 0 : 1.2 },
  };
  const mode = series.style === "line" ? "lines+markers" : "markers";
  const line = { color: colour, width: 1.5 };
  return { ...trace, mode, marker, line, cliponaxis: false, ...errorBars(series, plot.rows ? "x" : "y", colour) };
}

function mapTrace(plot, series, theme) {
  const grid = (valueOf) => {
    const cells = plot.y.ticks.map(() => plot.x.ticks.map(() => null));
    for (const point of series.points) cells[point.y][point.x] = valueOf(point);
    return cells;
  };
  return {
    type: "heatmap",
    z: grid((point) => point.z),
    hovertext: grid(hoverText),
    hoverinfo: "text",
    texttemplate: plot.x.ticks.length <= MOST_WRITTEN && plot.y.ticks.length <= MOST_WRITTEN ? "%{z:.4~g}" : "",
    hoverongaps: false,
    colorscale: "Cividis",
    reversescale: series.lower_is_better,
    xgap: 1,
    ygap: 1,
    colorbar: { thickness: 10, outlinewidth: 0, xpad: 4, ypad: 0, tickfont: { color: theme("--quiet") } },
  };
}

function axisLayout(plot, side, theme, mostTicks) {
  const axis = plot[side];
  const values = pointsOf(plot).map((point) => point[side]);
  const layout = {
    title: { text: literal(axis.log ? `${axis.label}, log scale` : axis.label), standoff: 8 },
    type: axis.log ? "log" : "linear",
    gridcolor: theme("--grid"),
    zeroline: axis.zero,
    zerolinecolor: theme("--quiet"),
    minorloglabels: "complete",
    exponentformat: "none",
    automargin: true,
    nticks: mostTicks + 1,
  };
  if (!axis.ticks) {
    const ratio = Math.max(...values) / Math.min(...values);
    const crowded = ratio === 1 || (ratio > 3 && ratio < 300); // plotly gives a lone value two decades
    return axis.log && crowded ? { ...layout, dtick: "D2" } : layout; // ticks at 1, 2 and 5
  }
  if (plot.series.some((series) => series.style === "map")) layout.range = [-0.5, axis.ticks.length - 0.5];
  const stride = axis.categories ? 1 : Math.ceil(axis.ticks.length / mostTicks);
  const ticks = axis.ticks.filter((_, at) => at % stride === 0);
  const ticktext = ticks.map(([, text]) => text.split("\n").map(literal).join("<br>"));
  return {
    ...layout,
    tickvals: ticks.map(([value]) => value),
    ticktext,
    showgrid: false,
    tickangle: axis.categories ? "auto" : 0,
  };
}

function rowsLayout(plot, width) {
  const length = Math.floor(width / 15);
  const label = (row) => {
    const [first, ...rest] = lines(row, length);
    const second = rest.join(" ");
    return [first, second.length > length ? `${second.slice(0, length - 1)}…` : second].filter(Boolean);
  };
  return {
    tickvals: plot.rows.map((_, at) => at),
    ticktext: plot.rows.map((row) => label(row).map(literal).join("<br>")),
    tickfont: { size: 11 },
    range: [plot.rows.length - 0.5, -0.5],
    ticklabelstandoff: 6,
    showgrid: false,
    zeroline: false,
    automargin: true,
  };
}

/** The labels that would cover no other point. Places are estimated, as plotly has not yet chosen its ranges. */
function labelTrace(plot, width, theme) {
  const points = pointsOf(plot);
  const pixels = (side, length) => {
    const values = points.map((point) => (plot[side].log ? Math.log(point[side]) : point[side]));
    const range = Math.max(...values) - Math.min(...values) || 1;
    return values.map((value) => (0.75 * length * value) / range);
  };
  const xs = pixels("x", width);
  const ys = pixels("y", HEIGHT_PX);
  const covers = (at, other) => {
    const above = ys[other] - ys[at];
    const reach = points[other].label && other < at ? LABEL_PX.width : LABEL_PX.width / 2;
    return (
      other !== at && Math.abs(xs[other] - xs[at]) < reach && above > -LABEL_PX.height / 2 && above < LABEL_PX.height
    );
  };
  const labelled = points.filter((point, at) => point.label && !points.some((_, other) => covers(at, other)));
  return {
    x: labelled.map((point) => point.x),
    y: labelled.map((point) => point.y),
    text: labelled.map((point) => literal(point.label)),
    mode: "text+markers",
    marker: { size: 11, opacity: 0 }, // which lifts the text clear of the point
    textposition: "top center",
    textfont: { size: 10, color: theme("--quiet") },
    hoverinfo: "skip",
    cliponaxis: false,
  };
}

/** plotly's `data` and `layout`, at this width. `theme` gives the value of a CSS variable. */
export function figureOf(plot, width, theme) {
  const data = plot.series.map((series) => seriesTrace(plot, series, theme));
  const points = pointsOf(plot);
  if (points.length <= MOST_LABELLED && points.some((point) => point.label)) data.push(labelTrace(plot, width, theme));
  return {
    data,
    layout: {
      width,
      height: heightOf(plot),
      margin: { l: 10, r: 24, t: 20, b: 10 },
      font: { family: "system-ui, sans-serif", size: 12, color: theme("--ink") },
      paper_bgcolor: theme("--surface"),
      plot_bgcolor: theme("--surface"),
      hoverlabel: {
        align: "left",
        bgcolor: theme("--surface"),
        bordercolor: theme("--quiet"),
        font: { color: theme("--ink") },
      },
      hovermode: "closest",
      dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // a finger must scroll the page
      showlegend: false,
      barmode: "stack",
      xaxis: axisLayout(plot, "x", theme, Math.floor(width / 90)),
      yaxis: plot.rows ? rowsLayout(plot, width) : axisLayout(plot, "y", theme, 8),
    },
  };
}

// Draws each `data-figure` with Plotly, in the colours of the page's theme.
import { keepFresh } from "./live.js";
import { root } from "./server.js";

const REFRESH_MS = 30_000;
const dark = matchMedia("(prefers-color-scheme: dark)");
const drawn = new WeakMap();
// It is large, so it is fetched once the figures and tables are on the screen.
await new Promise((loaded) => {
  const src = new URL("plotly/plotly.min.js", root);
  document.head.append(Object.assign(document.createElement("script"), { src, onload: loaded }));
});

function themed(layout) {
  const style = getComputedStyle(document.body);
  const [color, line, paper] = ["--muted", "--line", "--card"].map((name) =>
    style.getPropertyValue(name),
  );
  return {
    ...layout,
    font: { family: style.fontFamily, size: 12, color },
    hoverlabel: { bgcolor: paper, bordercolor: line, font: { color: style.color }, namelength: -1 },
    uirevision: "kept",
  };
}

function draw() {
  for (const chart of document.querySelectorAll("[data-figure]")) {
    const wanted = `${dark.matches}${chart.dataset.figure}`;
    if (drawn.get(chart) === wanted) continue;
    const { data, layout } = JSON.parse(chart.dataset.figure);
    Plotly.react(chart, data, themed(layout), { displayModeBar: false, responsive: true });
    if (!drawn.has(chart)) chart.on("plotly_click", openSlide);
    drawn.set(chart, wanted);
  }
}

function openSlide({ points: [{ id }] }) {
  if (id) location.assign(new URL(`slides/${id}`, root));
}

document.addEventListener("refreshed", draw);
dark.addEventListener("change", draw);
draw();
keepFresh(REFRESH_MS);

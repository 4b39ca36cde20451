// The viewer follows the ticks in its toolbar, and keeps its view when the slide's result changes.
import { onKey } from "./keys.js";
import { Pane } from "./pane.js";
import { onClick } from "./server.js";

const byId = (id) => document.getElementById(id);
const numbers = (text) => text.split(",").map(Number);
const brokenCrops = () =>
  [...document.querySelectorAll(".crop img")].filter((one) => one.complete && !one.naturalWidth);
const main = new Pane(byId("map"), showTileState);
const other = new Pane(byId("other-map"), showTileState);
const panes = [main, other];

function showTileState() {
  byId("tiles-failed").hidden = !panes.some((pane) => pane.hasFailed) && !brokenCrops().length;
  byId("tiles-loading").hidden = !panes.some((pane) =>
    pane.tileLayers.some((layer) => layer.isLoading()),
  );
}

function update() {
  main.show(JSON.parse(byId("slide").dataset.scan));
  byId("map").hidden = !main.scan;
  for (const { checked, dataset } of document.querySelectorAll("[data-mask]")) {
    const picture = main.address(`overlays/${dataset.mask}.png`);
    main.toggle(`mask ${dataset.mask}`, checked, () =>
      L.imageOverlay(picture, main.bounds, { pane: "masks", opacity: 0.4 }),
    );
  }
  const compares = Boolean(document.querySelector("[data-corrected]:checked"));
  main.toggle("corrected", compares, () => main.tiles("corrected"));
  byId("divider").hidden = byId("comparing").hidden = !compares;
  clipCorrected();
  showFrames();
  showBeside(document.querySelector("[data-beside]:checked")?.dataset.beside);
}

function boundsOf(button) {
  const [x, y, width, height] = numbers(button.dataset.region);
  return L.latLngBounds([y, x], [y + height, x + width]);
}

/** Around the reasons that hold the slide, and the one that was last asked for. */
let shownNumber;
function showFrames() {
  main.toggle("frames", false);
  if (!document.querySelector("[data-frames]:checked")) return;
  const frames = [...document.querySelectorAll("[data-region]")].flatMap((button) => {
    const [bounds, verdict, html] = [
      boundsOf(button),
      button.closest("li").className,
      button.dataset.key,
    ];
    if (verdict === "pass" && html !== shownNumber) return [];
    const icon = L.divIcon({ html, className: "frame-number", iconSize: [18, 18] });
    return [
      L.rectangle(bounds, { className: `frame ${verdict}`, fill: false, interactive: false }),
      L.marker(bounds.getSouthWest(), { icon, interactive: false, keyboard: false }),
    ];
  });
  main.toggle("frames", true, () => L.layerGroup(frames));
}

function clipCorrected() {
  const { map } = main;
  const from = (map.getSize().x * byId("compare").value) / 100;
  const [start, end] = [[from, 0], map.getSize()].map((point) =>
    map.containerPointToLayerPoint(point),
  );
  map.getPane("corrected").style.clip = `rect(${start.y}px, ${end.x}px, ${end.y}px, ${start.x}px)`;
  byId("divider").style.left = `${from}px`;
}

let beside;
async function showBeside(described) {
  if (described === beside) return;
  beside = described;
  const wasWhole = main.scan && main.map.getBounds().contains(main.bounds);
  byId("beside").hidden = !described;
  if (wasWhole) main.fit();
  if (!described) return other.show(null);
  const scan = JSON.parse(described);
  if (scan.picture) {
    const picture = Object.assign(new Image(), { src: scan.picture });
    await picture.decode();
    Object.assign(scan, {
      width: picture.naturalWidth,
      height: picture.naturalHeight,
      made: scan.picture,
    });
  }
  const isGone = !scan.original && !scan.picture;
  byId("other-name").textContent = isGone
    ? `${scan.name}: its file is gone, so this is a thumbnail`
    : scan.name;
  other.show(scan);
  if (!wasWhole) other.follow(main);
}

main.map.on("move", () => other.scan && main.scan && other.follow(main));
// Two scans are never framed alike, so dragging the second lines it up with the first.
other.map.on("dragend", () => other.lineUp(main));
main.map.on("move resize viewreset", clipCorrected);
byId("compare").addEventListener("input", clipCorrected);
byId("tools").addEventListener("change", ({ target }) => {
  if (target.dataset.beside) {
    for (const box of document.querySelectorAll("[data-beside]")) box.checked &&= box === target;
  }
  update();
});

onClick("[data-region]", (button) => {
  shownNumber = button.dataset.key;
  update();
  main.map.fitBounds(boundsOf(button).pad(0.15), { maxZoom: 0, animate: false });
});
onClick("[data-point]", ({ dataset }) =>
  main.map.setView(numbers(dataset.point).reverse(), 0, { animate: false }),
);
onKey("0", () => main.scan && main.fit());
onKey("v", () => byId("map").focus());
onClick("#tiles-failed button", () => {
  for (const pane of panes) pane.tileLayers.forEach((layer) => layer.remove().addTo(pane.map));
  for (const crop of brokenCrops()) crop.src = crop.getAttribute("src");
});
for (const kind of ["error", "load"]) byId("findings").addEventListener(kind, showTileState, true);

document.addEventListener("refreshed", update);
update();
showTileState();

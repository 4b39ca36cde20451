// Map units are full-resolution pixels: zoom 0 shows them one to one, and -1 at half size.
const PIXELS = L.extend({}, L.CRS.Simple, { transformation: new L.Transformation(1, 0, 1, 0) });
const COARSEST = -12;

export function showSlide(address, result) {
  const element = document.getElementById("map");
  const [width, height, tileSize] = ["width", "height", "tile"].map((key) => +element.dataset[key]);
  const bounds = L.latLngBounds([0, 0], [height, width]);
  const map = L.map(element, {
    crs: PIXELS,
    minZoom: COARSEST,
    maxZoom: 2,
    zoomSnap: 0.25,
    attributionControl: false,
  }).fitBounds(bounds, { animate: false });
  map.setMinZoom(map.getZoom() - 1);
  ["thumbnail", "original", "corrected", "masks"].forEach((pane, order) => {
    map.createPane(pane).style.zIndex = 200 + order;
  });

  const tiles = (pixels, minZoom) =>
    L.tileLayer(`${address}/tiles/${pixels}/{level}/{x}/{y}.jpg?result=${result}`, {
      level: ({ z }) => -z || 0,
      pane: pixels,
      maxNativeZoom: 0,
      minZoom,
      tileSize,
      bounds,
    }).addTo(map);

  const thumbnail = L.imageOverlay(`${address}/files/thumbnail.jpg`, bounds, { pane: "thumbnail" });
  thumbnail.addTo(map).once("load", () => {
    // Coarse tiles of a slide without a pyramid are slow, and the thumbnail is as good.
    const finerThanThumbnail = Math.log2(thumbnail.getElement().naturalWidth / width);
    if (element.dataset.original) tiles("original", finerThanThumbnail);
  });
  if (document.getElementById("compare")) {
    tiles("corrected", COARSEST);
    addComparison(map);
  }
  if (element.dataset.mpp) addScale(map, +element.dataset.mpp);

  for (const box of document.querySelectorAll(".overlays input")) {
    const picture = `${address}/overlays/${box.value}.png?result=${result}`;
    const overlay = L.imageOverlay(picture, bounds, { pane: "masks", opacity: 0.4 });
    const show = () => (box.checked ? overlay.addTo(map) : overlay.remove());
    box.addEventListener("change", show);
    show();
  }

  const frame = L.rectangle(bounds, { color: "#d40000", weight: 2, fill: false, interactive: false });
  for (const button of document.querySelectorAll("[data-region]")) {
    button.addEventListener("click", () => {
      const [x, y, across, down] = button.dataset.region.split(",").map(Number);
      frame.setBounds([[y, x], [y + down, x + across]]).addTo(map);
      map.fitBounds(frame.getBounds().pad(0.15), { maxZoom: 0 });
      element.scrollIntoView({ block: "nearest" });
    });
  }
}

function addComparison(map) {
  const slider = document.getElementById("compare");
  const clip = () => {
    const size = map.getSize();
    const from = (size.x * slider.value) / 100;
    const start = map.containerPointToLayerPoint([from, 0]);
    const end = map.containerPointToLayerPoint(size);
    map.getPane("corrected").style.clip = `rect(${start.y}px, ${end.x}px, ${end.y}px, ${start.x}px)`;
    document.getElementById("divider").style.left = `${from}px`;
  };
  slider.addEventListener("input", clip);
  map.on("move resize viewreset", clip);
  clip();
}

function addScale(map, mpp) {
  const scale = L.control({ position: "bottomleft" });
  scale.onAdd = () => L.DomUtil.create("div", "scale");
  const bar = scale.addTo(map).getContainer();
  const draw = () => {
    const micronsAPixel = mpp / 2 ** map.getZoom();
    const power = 10 ** Math.floor(Math.log10(130 * micronsAPixel));
    const microns = power * [5, 2, 1].find((step) => step * power <= 130 * micronsAPixel);
    bar.style.width = `${microns / micronsAPixel}px`;
    bar.textContent = microns >= 1000 ? `${microns / 1000} mm` : `${microns} µm`;
  };
  map.on("zoomend", draw);
  draw();
}

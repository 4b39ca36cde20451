// One scan in a map. Its units are full-resolution pixels: zoom 0 is one to one, and -1 half size.
import { root } from "./server.js";

const PIXELS = L.extend({}, L.CRS.Simple, { transformation: new L.Transformation(1, 0, 1, 0) });
const COARSEST = -14;
// Where a tile fails, the thumbnail behind it would pass for blurred tissue.
const HATCHED = `data:image/svg+xml,${encodeURIComponent(
  `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 8 8"><path fill="#ccc" d="M0 0h8v8H0z"/>
  <path stroke="#aaa" stroke-width=".2" d="M0 4l4-4M0 8l8-8M4 8l4-4"/></svg>`,
)}`;

export class Pane {
  /** `onTiles` is called whenever tiles start, finish or fail to load. */
  constructor(element, onTiles) {
    const options = {
      crs: PIXELS,
      minZoom: COARSEST,
      maxZoom: 1,
      zoomSnap: 0,
      inertia: false,
      attributionControl: false,
    };
    this.map = L.map(element, options).setView([0, 0], 0);
    this.onTiles = onTiles;
    this.layers = new Map();
    ["thumbnail", "original", "corrected", "masks"].forEach((pane, order) => {
      this.map.createPane(pane).style.zIndex = 200 + order;
    });
    this.addScaleBar();
    new ResizeObserver(() => this.map.invalidateSize({ animate: false })).observe(element);
  }

  /** A scan of the same size keeps the view. One with a `picture` has no tiles. */
  show(scan) {
    const before = this.scan;
    this.scan = scan;
    if (
      scan &&
      scan.made === before?.made &&
      scan.id === before.id &&
      scan.original === before.original
    )
      return;
    for (const name of this.layers.keys()) this.toggle(name, false);
    this.alike = null;
    if (!scan) return;
    this.bounds = L.latLngBounds([0, 0], [scan.height, scan.width]);
    if (this.bounds.toBBoxString() !== this.fitted) this.fit();
    const picture = L.imageOverlay(
      scan.picture ?? this.address("files/thumbnail.jpg"),
      this.bounds,
      { pane: "thumbnail" },
    );
    picture.once("load error", () => {
      if (this.layers.get("thumbnail") !== picture) return;
      // Coarse tiles of a slide without a pyramid are slow, and the thumbnail is as good.
      const finer = Math.max(Math.log2(picture.getElement().naturalWidth / scan.width), COARSEST);
      this.toggle("original", scan.original, () => this.tiles("original", finer));
    });
    this.toggle("thumbnail", true, () => picture);
  }

  fit() {
    this.fitted = this.bounds.toBBoxString();
    this.map
      .invalidateSize()
      .setMinZoom(COARSEST)
      .fitBounds(this.bounds, { animate: false, padding: [12, 12] });
    this.map.setMinZoom(this.map.getZoom() - 1.5).fire("zoomend");
  }

  toggle(name, wanted, make) {
    if (wanted && !this.layers.has(name)) this.layers.set(name, make().addTo(this.map));
    if (!wanted && this.layers.has(name)) {
      this.layers.get(name).remove();
      this.layers.delete(name);
      this.onTiles();
    }
  }

  address(path) {
    return `${root}api/slides/${this.scan.id}/${path}?made=${this.scan.made}`;
  }

  tiles(pixels, minZoom = COARSEST) {
    const { tileSize, width, height } = this.scan;
    const options = {
      level: ({ z }) => -z || 0,
      pane: pixels,
      maxNativeZoom: 0,
      errorTileUrl: HATCHED,
    };
    const address = this.address(`tiles/${pixels}/{level}/{x}/{y}.jpg`);
    const layer = L.tileLayer(address, { ...options, minZoom, tileSize, bounds: this.bounds });
    layer.on("tileloadstart", ({ tile, coords: { x, y, z } }) => {
      const beyond = (index, size) => 100 * Math.max(index + 1 - (size * 2 ** z - 1) / tileSize, 0);
      tile.style.clipPath = `inset(0 ${beyond(x, width)}% ${beyond(y, height)}% 0)`;
    });
    return layer.on("loading load tileerror tileunload", () => setTimeout(this.onTiles));
  }

  get tileLayers() {
    return [...this.layers.values()].filter((layer) => layer instanceof L.TileLayer);
  }

  get hasFailed() {
    return [...this.map.getContainer().querySelectorAll(".leaflet-tile")].some(
      (tile) => tile.src === HATCHED,
    );
  }

  /** Shows the same part as another pane: at the same scale if both are known, else as large. */
  follow(leader) {
    const [own, its] = [this.scan, leader.scan];
    const ratio = own.mpp && its.mpp ? own.mpp / its.mpp : its.width / own.width;
    const [from, to] = this.alike ?? [leader.bounds.getCenter(), this.bounds.getCenter()];
    const centre = leader.map.getCenter();
    const point = ["lat", "lng"].map((axis) => to[axis] + (centre[axis] - from[axis]) / ratio);
    this.map.setView(point, leader.map.getZoom() + Math.log2(ratio), { animate: false });
  }

  /** Takes what the two panes have at their centres to be the same spot. */
  lineUp(leader) {
    this.alike = [leader.map.getCenter(), this.map.getCenter()];
  }

  addScaleBar() {
    const control = L.control({ position: "bottomleft" });
    control.onAdd = () => L.DomUtil.create("div", "scale");
    const bar = control.addTo(this.map).getContainer();
    this.map.on("zoomend", () => {
      bar.hidden = !this.scan?.mpp;
      if (bar.hidden) return;
      const micronsAPixel = this.scan.mpp / 2 ** this.map.getZoom();
      const power = 10 ** Math.floor(Math.log10(130 * micronsAPixel));
      const microns = power * [5, 2, 1].find((step) => step * power <= 130 * micronsAPixel);
      bar.style.width = `${microns / micronsAPixel}px`;
      bar.textContent = microns >= 1000 ? `${microns / 1000} mm` : `${microns} µm`;
    });
  }
}

import { onPress, tell, undo } from "./deciding.js";
import { onKey } from "./keys.js";
import { keepFresh } from "./live.js";
import { onClick, send } from "./server.js";
import { toast } from "./toast.js";

const bulk = document.getElementById("bulk");
const rows = () => [...document.querySelectorAll(".row")];
const focusedRow = () => document.activeElement.closest(".row");
const tickOf = (row) => row?.querySelector("input:enabled");
const focus = (row, options) => row?.querySelector(".name").focus(options);
/** The ticked rows, each with the version that it had then. */
const selected = new Map();

function noteTicks() {
  for (const row of rows()) {
    if (!tickOf(row)?.checked) selected.delete(row);
    else if (!selected.has(row)) selected.set(row, row.dataset.version);
  }
  const [count, every] = [selected.size, document.getElementById("every")];
  every.checked = count > 0 && count === rows().filter(tickOf).length;
  every.indeterminate = count > 0 && !every.checked;
  document.getElementById("selected").textContent = count ? `${count} selected` : "Select all";
  document.getElementById("bulk-actions").hidden = !count;
}

function untick(row) {
  row.querySelector("input").checked = false;
  selected.delete(row);
}

function dropChanged() {
  const changed = [...selected.keys()].filter(
    (row) => !row.isConnected || !tickOf(row) || row.dataset.version !== selected.get(row),
  );
  changed.forEach(untick);
  noteTicks();
  if (!changed.length) return;
  const names = changed.map((row) => row.dataset.name).join(", ");
  toast(`Changed meanwhile, and so no longer selected: ${names}.`, { problem: true });
}

if (bulk) {
  document.addEventListener("change", ({ target }) => {
    if (target.id === "every")
      rows()
        .filter(tickOf)
        .forEach((row) => (tickOf(row).checked = target.checked));
    noteTicks();
  });
  document.addEventListener("refreshed", dropChanged);
  bulk.addEventListener("submit", (event) => event.preventDefault());
  // A browser restores ticks on going back, and they may now be on other slides.
  addEventListener("pageshow", () => (rows().forEach(untick), noteTicks()));
  onKey("x", () => tickOf(focusedRow())?.click());
  onPress("[data-decide]", async (button) => {
    const sent = new Map(selected);
    const slides = [...sent].map(([row, version]) => ({ id: +row.dataset.id, version }));
    document.removeEventListener("refreshed", dropChanged);
    try {
      tell(
        await send("api/decisions", { kind: button.dataset.decide, note: bulk.note.value, slides }),
      );
    } finally {
      document.addEventListener("refreshed", dropChanged);
    }
    bulk.note.value = "";
    [...sent.keys()].forEach(untick);
    noteTicks();
  });
}

// The row that a person is at stays where it is on the screen, and hands the focus on if it goes.
let place;
document.addEventListener("refreshing", () => {
  const row = document.querySelector(".row:hover") ?? focusedRow();
  place = {
    row,
    top: row?.getBoundingClientRect().top,
    focused: focusedRow(),
    index: rows().indexOf(focusedRow()),
  };
});
document.addEventListener("refreshed", () => {
  if (place.row?.isConnected) scrollBy(0, place.row.getBoundingClientRect().top - place.top);
  if (place.focused && !focusedRow())
    focus(rows()[place.index] ?? rows().at(-1), { preventScroll: true });
});

onKey("j", () => focus(rows()[rows().indexOf(focusedRow()) + 1]));
onKey("k", () => focus(rows()[Math.max(rows().indexOf(focusedRow()) - 1, 0)]));
onPress("[data-undo]", ({ dataset }) =>
  undo([{ id: +dataset.undo, slide_id: +dataset.slide, version: dataset.version }]),
);
onClick("#print", () => print());
addEventListener("beforeprint", () => {
  const stamp = document.getElementById("printed");
  if (stamp) stamp.textContent = `· ${new Date().toLocaleString()}`;
});

const returned = location.hash.match(/^#row-(\d+)$/);
if (returned) focus(rows()[returned[1]] ?? rows().at(-1));
keepFresh();

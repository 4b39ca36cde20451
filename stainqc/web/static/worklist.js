import { onKey } from "./keys.js";

const REFRESH_MS = 3000;
const live = document.getElementById("live");
const rows = () => [...live.querySelectorAll(".worklist a")];

async function refresh() {
  try {
    if (document.hidden) return;
    const response = await fetch(location.pathname + location.search);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const fresh = page.getElementById("live");
    if (fresh.innerHTML !== live.innerHTML) {
      const focused = live.contains(document.activeElement) && document.activeElement.href;
      live.replaceChildren(...fresh.childNodes);
      rows().find((row) => row.href === focused)?.focus({ preventScroll: true });
    }
    document.getElementById("offline").hidden = true;
  } catch {
    document.getElementById("offline").hidden = false;
  } finally {
    setTimeout(refresh, REFRESH_MS);
  }
}
setTimeout(refresh, REFRESH_MS);

onKey((key) => {
  const step = { j: 1, k: -1 }[key];
  const target = step
    ? rows()[Math.max(rows().indexOf(document.activeElement) + step, 0)]
    : key === "/" && document.querySelector("[name=search]");
  if (target) target.focus();
  return target;
});

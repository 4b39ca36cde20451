// Keeps the parts marked `data-live` up to date. They are changed in place, so that focus, text,
// ticks and scrolling stay. Inside a part marked `data-keep`, only scripts draw.
import { ask } from "./server.js";

const offline = document.getElementById("offline");
let asked = 0;
let shown = 0;

/** Gives `old` the attributes and content of `fresh`. Elements with an id keep their identity. */
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-keep")) return void Object.assign(old.dataset, fresh.dataset);
  for (const { name } of [...old.attributes]) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

export function morphChildren(old, fresh) {
  const spare = [...old.childNodes];
  const wanted = [...fresh.childNodes].map((node) => {
    const index = spare.findIndex((own) => own.nodeName === node.nodeName && own.id === node.id);
    if (index < 0) return node;
    const [own] = spare.splice(index, 1);
    morph(own, node);
    return own;
  });
  for (const node of spare) node.remove();
  wanted.forEach((node, index) => {
    if (old.childNodes[index] !== node) old.insertBefore(node, old.childNodes[index] ?? null);
  });
}

function show(page) {
  const focused = document.activeElement;
  document.dispatchEvent(new Event("refreshing"));
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (fresh) morph(part, fresh);
  }
  document.title = page.title;
  // A browser drops the focus from an element that is moved.
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
  document.dispatchEvent(new Event("refreshed"));
}

export async function refresh() {
  const turn = ++asked;
  const response = await ask(location.href);
  const text = await response?.text().catch(() => "");
  if (turn < shown) return;
  shown = turn;
  const page = new DOMParser().parseFromString(text ?? "", "text/html");
  offline.hidden = Boolean(response?.ok && text);
  if (offline.hidden) return show(page);
  const cause =
    response?.status === 401 ? "You are signed out." : page.getElementById("detail")?.textContent;
  offline.textContent = `${cause ?? "The server does not answer."} What is shown may be out of date.`;
  if (response?.status === 401) document.dispatchEvent(new Event("signedout"));
}

export function keepFresh(everyMs = 2000) {
  async function again() {
    const started = performance.now();
    try {
      if (!document.hidden) await refresh();
    } finally {
      // A slow screen is asked for less often, so that open tabs cannot keep the server busy.
      setTimeout(again, Math.min(everyMs + 5 * (performance.now() - started), 5 * everyMs));
    }
  }
  setTimeout(again, everyMs);
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
}

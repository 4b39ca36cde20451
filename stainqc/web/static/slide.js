import { onKey } from "./keys.js";
import { showSlide } from "./viewer.js";

const REFRESH_MS = 3000;
const { id, result, standing } = document.querySelector("main").dataset;
const address = new URL(`/api/slides/${id}`, location.origin).href;
const form = document.getElementById("decide");

if (document.getElementById("map")) showSlide(address, result);

async function send(kind) {
  if (!form.reportValidity()) return;
  const signed = { person: form.person.value, note: form.note.value };
  localStorage.setItem("person", signed.person);
  const [path, body] =
    kind === "link"
      ? ["rescan", { ...signed, rescan: form.rescan.value }]
      : ["decisions", { ...signed, kind, result_id: Number(result) }];
  const refusal = document.getElementById("refusal");
  try {
    const response = await fetch(`${address}/${path}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
    });
    if (response.ok) return location.reload();
    refusal.textContent = (await response.json()).detail;
  } catch {
    refusal.textContent = "The server does not answer, so nothing was recorded.";
  }
  refusal.hidden = false;
}

if (form) {
  form.person.value = localStorage.getItem("person") ?? "";
  for (const button of form.querySelectorAll("button")) {
    button.addEventListener("click", () => send(button.value));
  }
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches("input")) event.target.blur();
  });
}

onKey((key, event) => {
  const target = [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key === key);
  if (target && !event.repeat) target.matches("input") ? target.focus() : target.click();
  return target;
});

// A slide that is still in progress, or is judged anew, shows itself afresh.
setInterval(async () => {
  if (document.hidden || form?.note.value) return;
  const response = await fetch(address).catch(() => null);
  if (!response?.ok) return;
  const slide = await response.json();
  const current = `${slide.state} ${slide.corrected ?? ""} ${slide.report.verification.state}`.replace("rendering", "pending");
  if (current !== standing.replace("rendering", "pending") || `${slide.result_id ?? ""}` !== result) {
    location.reload();
  }
}, REFRESH_MS);

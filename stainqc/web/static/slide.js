import { act, leaveWord, onPress, tell, undo } from "./deciding.js";
import "./keys.js";
import { keepFresh, morphChildren } from "./live.js";
import { Refusal, ask, onClick, send } from "./server.js";
import { dismiss, toast } from "./toast.js";
import "./viewer.js";

// No one can judge a slide sooner, so an earlier click was meant for the slide before.
const SOONEST_MS = 500;
const slide = document.getElementById("slide").dataset;
const address = `api/slides/${slide.id}`;
const form = document.getElementById("decide");
const changed = document.getElementById("changed");
const draft = `note on ${slide.id}`;
const resultOf = (version) => version.split(".")[0];
/** The version that the person has seen. The server refuses a decision on any other. */
let seen = slide.version;
let sending = false;

function showChange() {
  if (sending) return;
  if (resultOf(seen) === "0") seen = slide.version;
  changed.hidden = seen === slide.version;
  document.getElementById("news").textContent =
    resultOf(seen) === resultOf(slide.version)
      ? "Someone has made or undone a decision."
      : "It has a new result. Look at it before you decide.";
  if (!changed.hidden) dismiss();
}

/** Sends something that changes the slide, unless the person has yet to see another change. */
async function change(request) {
  if (!changed.hidden) {
    document.getElementById("seen").focus();
    throw new Refusal("Nothing was recorded. Look at what has changed first.");
  }
  sending = true;
  try {
    const answer = await request(seen);
    seen = answer.version ?? answer[0].slide.version;
    return answer;
  } finally {
    sending = false;
  }
}

function clearNote(sent) {
  if (form.note.value !== sent) return;
  form.note.value = "";
  sessionStorage.removeItem(draft);
}

onPress("[data-decide]", async (button) => {
  if (performance.now() < SOONEST_MS) return;
  const [kind, note] = [button.dataset.decide, form.note.value];
  const onward = document.getElementById("next").href || document.getElementById("back").href;
  const made = await change((version) =>
    send("api/decisions", { kind, note, slides: [{ id: +slide.id, version }] }),
  );
  clearNote(note);
  if (kind === "retry") return tell(made);
  leaveWord(made);
  location.assign(onward);
  await new Promise((resolve) => addEventListener("pageshow", resolve, { once: true }));
});

onPress("[data-undo]", ({ dataset }) =>
  change((version) => undo([{ id: +dataset.undo, slide_id: +slide.id, version }])),
);
onPress("[data-wrong]", ({ dataset }) => send(`${address}/marks`, { reason: dataset.wrong }));
onClick("#seen", () => {
  seen = slide.version;
  dismiss();
  showChange();
});

form.note.value ||= sessionStorage.getItem(draft) ?? "";
form.note.addEventListener("input", () => sessionStorage.setItem(draft, form.note.value));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  const note = form.note.value;
  form.note.blur();
  if (!note.trim()) return;
  act(async () => {
    // It is on its way even if the next key leaves the page, and comes back if it is refused.
    clearNote(note);
    try {
      await send(`${address}/notes`, { note });
    } catch (refusal) {
      sessionStorage.setItem(draft, (form.note.value = `${note} ${form.note.value}`.trim()));
      throw refusal;
    }
    toast("Your note is in the history.");
  });
});

document.addEventListener("submit", (event) => {
  if (event.target.id !== "scale") return;
  event.preventDefault();
  const mpp = Number(event.target.mpp.value.replace(",", "."));
  act(() => {
    if (!(mpp >= 0.1 && mpp <= 60))
      throw new Refusal("A scale is a number from 0.1 to 60 micrometres.");
    return change((version) => send(`${address}/decisions`, { kind: "retry", mpp, version }));
  });
});

const linking = document.querySelector("#linking form");
async function listCandidates() {
  const search = linking.search.value;
  const response = await ask(`slides/${slide.id}/candidates?${new URLSearchParams({ search })}`);
  if (!response?.ok) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").body;
  if (search === linking.search.value) morphChildren(document.getElementById("candidates"), fresh);
}

onClick("#link", () => {
  linking.closest("dialog").showModal();
  listCandidates();
});
linking.search.addEventListener("input", listCandidates);
linking.addEventListener("submit", (event) => {
  event.preventDefault();
  const chosen = linking.querySelector(":checked");
  linking.querySelector("[role=alert]").hidden = Boolean(chosen);
  if (!chosen) return;
  act(async () => {
    linking.closest("dialog").close();
    await change((version) => send(`${address}/rescan`, { rescan: +chosen.value, version }));
    toast(`${chosen.dataset.name} is now its rescan.`);
  });
});

// The address keeps the slide's place in the list, which a decision would otherwise move.
history.replaceState(null, "", slide.address);
document.addEventListener("refreshed", showChange);
keepFresh();

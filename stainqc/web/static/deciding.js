// Sending what a person decides, once, and offering to undo it.
import { refresh } from "./live.js";
import { onClick, send } from "./server.js";
import { askToSignIn, isSignedIn } from "./session.js";
import { toast } from "./toast.js";

const DONE = {
  accept: "Accepted",
  rescan: "Asked for a rescan of",
  retry: "Asked for another check of",
};
let busy = false;

/** Runs `work` if someone is signed in and nothing else is being sent, and shows a refusal. */
export async function act(work) {
  if (!isSignedIn()) return askToSignIn();
  if (busy) return;
  busy = true;
  try {
    await work();
  } catch (refusal) {
    if (refusal.status === 401) askToSignIn();
    else toast(refusal.message, { problem: true });
    // Nothing has changed, so a second try need not wait for the page.
    busy = false;
    return refresh();
  }
  await refresh();
  busy = false;
}

/** The second click of a double click may land on another slide's button, so it is dropped. */
export function onPress(selector, work) {
  onClick(selector, (button, event) => event.detail < 2 && act(() => work(button)));
}

/** Says what was decided. `undone` is called with the server's answer if that is taken back. */
export function tell(made, undone = () => {}) {
  const [{ kind, slide }] = made;
  const decisions = made.map(({ id, slide }) => ({
    id,
    slide_id: slide.id,
    version: slide.version,
  }));
  const run = () => act(async () => undone(await undo(decisions)));
  const what = made.length > 1 ? `${made.length} slides` : slide.name;
  toast(`${DONE[kind]} ${what}.`, { action: { label: "Undo", key: "u", run } });
}

export async function undo(decisions) {
  const answer = await send("api/decisions/undo", { decisions });
  toast("Undone.");
  return answer;
}

/** For the next page to `tell`, since deciding moves on. */
export function leaveWord(made) {
  sessionStorage.setItem("decided", JSON.stringify({ made, address: location.href }));
}

const word = JSON.parse(sessionStorage.getItem("decided"));
sessionStorage.removeItem("decided");
if (word) tell(word.made, () => location.assign(word.address));

// Keys for the elements that have a `data-key`. A word that is typed outside a field must decide
// nothing, so a key with `data-confirm` waits for Enter, and any other key calls it off.
const TYPING_PAUSE_MS = 1500;
const prompt = Object.assign(document.createElement("p"), {
  id: "prompt",
  role: "status",
  hidden: true,
});
document.body.append(prompt);
const commands = {};
let waiting = null;
let typingUntil = 0;

export function onKey(key, command) {
  commands[key] = command;
}

function wait(button) {
  waiting = button;
  prompt.hidden = !button;
  prompt.textContent = button ? `Press Enter to ${button.dataset.confirm}, or Esc to cancel.` : "";
}

function commandOf(key) {
  const keyed = [...document.querySelectorAll("[data-key]")];
  const target = keyed.find(
    (one) => one.dataset.key === key && !one.closest("[hidden], :disabled"),
  );
  if (!target) return commands[key];
  if (target.dataset.confirm) return () => wait(target);
  return () => (target.matches("input:not([type=checkbox])") ? target.focus() : target.click());
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("dialog")) return;
  const key = event.key.toLowerCase();
  if (key === "shift") return;
  const button = waiting;
  wait(null);
  if (key === "escape") typingUntil = 0;
  const isTyping = event.timeStamp < typingUntil;
  if (event.target.matches("select, input:not([type=checkbox], [type=range])")) {
    if (key !== "escape") return;
    event.preventDefault(); // which would empty a search field
    event.target.blur();
  } else if (key === "enter" && (button || isTyping || event.repeat)) {
    event.preventDefault();
    if (button?.isConnected && !event.repeat) button.click();
  } else if (/^[\p{L}\p{N}/]$/u.test(key) || (key === " " && (button || isTyping))) {
    event.preventDefault();
    const command = !button && !isTyping && commandOf(key);
    if (command) command();
    else typingUntil = event.timeStamp + TYPING_PAUSE_MS;
  }
});
document.addEventListener("pointerdown", () => wait(null));

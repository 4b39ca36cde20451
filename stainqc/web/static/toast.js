// The line at the foot of the screen that says what has just happened.
const place = document.getElementById("toast");
const SHOWN_MS = 12_000;
let timer;

/** `action` is a button's `{ label, key, run }`. A problem stays until it is closed. */
export function toast(sentence, { action, problem = false } = {}) {
  const line = Object.assign(document.createElement("p"), { className: problem ? "problem" : "" });
  line.append(Object.assign(document.createElement("span"), { textContent: sentence }));
  for (const { label, key, run } of [action, { label: "Close", run: dismiss }].filter(Boolean)) {
    const button = Object.assign(document.createElement("button"), { textContent: label });
    button.addEventListener("click", run);
    if (key) {
      Object.assign(button.dataset, { key, confirm: label.toLowerCase() });
      button.append(
        " ",
        Object.assign(document.createElement("kbd"), { textContent: key.toUpperCase() }),
      );
    }
    line.append(button);
  }
  place.replaceChildren(line);
  clearTimeout(timer);
  if (!problem) timer = setTimeout(dismiss, SHOWN_MS);
}

export function dismiss() {
  place.replaceChildren();
}

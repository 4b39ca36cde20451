// Talking to the server. Every address starts from `root`, which holds a proxy's sub-path.
export const root = new URL(document.documentElement.dataset.root, location.href);
const PATIENCE_MS = 30_000;

export class Refusal extends Error {
  constructor(sentence, status) {
    super(sentence);
    this.status = status;
  }
}

/** The server's answer, whatever its status, or null if it gives none. */
export function ask(path, options = {}) {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  return fetch(new URL(path, root), { ...options, signal }).catch(() => null);
}

/** Returns the answer's JSON, or throws a `Refusal` that a person can read. */
export async function send(path, body, method = "POST") {
  const headers = { "Content-Type": "application/json" };
  const response = await ask(path, {
    method,
    headers,
    body: JSON.stringify(body),
    keepalive: true,
  });
  const answer = await response?.json().catch(() => null);
  if (response?.ok) return answer;
  const silent = "The server does not answer, so this may not have been recorded.";
  throw new Refusal(answer?.detail ?? silent, response?.status);
}

/** Calls `handle(element, event)` for clicks on what matches, also if that is added later. */
export function onClick(selector, handle) {
  document.addEventListener("click", (event) => {
    const element = event.target.closest(selector);
    if (element) handle(element, event);
  });
}

// Signing in and out. In the box, it leaves the page behind it as it was.
import { refresh } from "./live.js";
import { onClick, send } from "./server.js";

const form = document.getElementById("sign-in");
const box = form.closest("dialog");
const problem = form.querySelector("[role=alert]");

export const isSignedIn = () => Boolean(document.getElementById("person"));

export function askToSignIn() {
  problem.hidden = true;
  box.showModal();
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    await send("session", Object.fromEntries(new FormData(form)));
  } catch (refusal) {
    problem.textContent = refusal.status ? refusal.message : "The server does not answer.";
    problem.hidden = false;
    return;
  }
  if (!box) return location.reload();
  await refresh();
  form.reset();
  box.close();
});

document.addEventListener("signedout", () => {
  if (!isSignedIn()) return;
  document.getElementById("account").innerHTML = '<button id="open-sign-in">Sign in</button>';
});

onClick("#open-sign-in", askToSignIn);
onClick("[data-closes]", (button) => button.closest("dialog").close());
onClick("#sign-out", async () => {
  try {
    await send("session", {}, "DELETE");
  } catch {
    return refresh();
  }
  sessionStorage.clear();
  location.reload();
});

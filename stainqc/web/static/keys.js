/** Calls `handle(key)` for plain keys that are not being typed into a field; Escape leaves one. */
export function onKey(handle) {
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.matches("select, input:not([type=checkbox], [type=range])")) {
      if (event.key === "Escape") event.target.blur();
    } else if (handle(event.key.toLowerCase(), event)) {
      event.preventDefault();
    }
  });
}

// Changes to the page that leave focus and selection alone, and keep text as text.

// After discardPage, answers that were under way are drawn here, where nobody sees them.
export const body = document.body;

/** @type {(id: string) => HTMLElement} */
export const byId = (id) => body.querySelector(`#${id}`);

/** discardPage loads the page anew, and shows nothing meanwhile. A new document inherits nothing from this one. */
export function discardPage() {
  document.title = "zklock";
  document.body = Object.assign(document.createElement("body"), { className: "blank", textContent: "Loading…" });
  location.reload();
  // Back would cancel a slow reload, and leave this document blank.
  for (const type of ["popstate", "pageshow"]) addEventListener(type, () => location.reload());
}

export const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);

export function setText(element, value) {
  if (element.textContent !== String(value)) element.textContent = value;
}

// fill sets the text of parent's descendants, by class name.
export function fill(parent, texts) {
  for (const [name, value] of Object.entries(texts)) setText(parent.querySelector(`.${name}`), value);
}

// reconcile gives parent one child for each item, and keeps those it has.
export function reconcile(parent, items, keyOf, create, update) {
  const keys = items.map(keyOf);
  const kept = new Map();
  for (const child of [...parent.children]) {
    if (keys.includes(child.dataset.key) && !kept.has(child.dataset.key)) {
      kept.set(child.dataset.key, child);
    } else {
      if (child.contains(document.activeElement)) body.querySelector("main").focus({ preventScroll: true });
      child.remove();
    }
  }
  items.forEach((item, i) => {
    const child = kept.get(keys[i]) ?? create(item);
    kept.delete(keys[i]);
    child.dataset.key = keys[i];
    if (parent.children[i] !== child) parent.insertBefore(child, parent.children[i] ?? null);
    update(child, item);
  });
}

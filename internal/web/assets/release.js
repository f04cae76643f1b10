// The confirmation before a release.
import * as api from "./api.js";
import { byId, fill, setText } from "./dom.js";
import { ownerOf } from "./views.js";

function explain(failure, token) {
  switch (failure.code) {
    case "not_holder":
      return `Token ${token} no longer holds this lock: its lease has expired or was already released. ` +
        "This request changed nothing, and any later holder keeps the lock.";
    case "unauthorized":
    case "forbidden":
      return `The release was refused: ${failure.message}.`;
    case "overloaded":
    case "invalid_request":
      return `The lock was not released: ${failure.message}.`;
    default:
      return `The release may or may not have happened: ${failure.message}. It is safe to try again.`;
  }
}

// The dialog opened last, so that a slow answer cannot land in a later one.
let current;

// confirmRelease is bound to this holder's token, whatever later refreshes show.
export function confirmRelease(name, holder, { onOutcome, onOtherKey }) {
  const token = String(holder.token);
  const [dialog, button, result] = ["confirm", "release", "confirm-result"].map(byId);
  const self = (current = {});
  const principal = holder.owner && holder.principal ? ` (principal ${holder.principal})` : "";
  fill(dialog, { name, owner: ownerOf(holder) + principal, token });

  function show(message, { final = false, refused = false, busy = false } = {}) {
    setText(result, message);
    setText(byId("cancel"), message ? "Close" : "Cancel");
    button.hidden = byId("confirm-warning").hidden = final || refused;
    button.disabled = busy;
    byId("other-key").hidden = !refused;
    byId("cancel").focus();
  }

  button.onclick = async () => {
    show("Releasing…", { busy: true });
    const watching = () => current === self && dialog.open;
    try {
      await api.release(name, token);
      if (watching()) dialog.close();
      onOutcome(`Released ${name} from ${ownerOf(holder)} (token ${token}).`);
    } catch (failure) {
      const message = explain(failure, token);
      const refused = ["unauthorized", "forbidden"].includes(failure.code);
      if (watching()) show(message, { final: failure.code === "not_holder", refused });
      onOutcome(watching() ? "" : `${name}: ${message}`);
    }
  };
  byId("cancel").onclick = () => dialog.close();
  byId("other-key").onclick = () => {
    dialog.close();
    onOtherKey();
  };
  show("");
  dialog.showModal();
}

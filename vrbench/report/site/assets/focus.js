// When a redraw removes or disables the focused control, its successor takes the focus, or else what held it.
"use strict";
(() => {
  const CONTROLS = "a[href], button:enabled, select:enabled, input:enabled, summary";
  const nameOf = (control) => `${control.tagName} ${control.getAttribute("aria-label") ?? control.textContent}`;
  let lineage = [];

  function restore() {
    const [lost, ...ancestors] = lineage;
    if (!lost || (lost.isConnected && !lost.disabled) || ![document.body, lost].includes(document.activeElement)) return;
    const holder = ancestors.find((each) => each.isConnected);
    if (!holder) return;
    const successor = [...holder.querySelectorAll(CONTROLS)].find((each) => nameOf(each) === nameOf(lost));
    if (!successor && !holder.hasAttribute("tabindex")) holder.tabIndex = -1;
    (successor ?? holder).focus({ preventScroll: true });
  }

  addEventListener("focusin", (event) => (lineage = event.composedPath().filter((each) => each.closest?.("main"))));
  addEventListener("pointerdown", () => (lineage = []), true);
  new MutationObserver(restore).observe(document.querySelector("main"), { subtree: true, childList: true, attributeFilter: ["disabled"] });
})();

// The dialog that a video opens in: its header, its keys, and its part of the address.
"use strict";
(() => {
  const { el, count, terms } = vrbench;
  const ZOOMS = [1, 2, 4], MOST_SIDE_BY_SIDE = 12;
  const ADDRESS_PAUSE_MS = 350; // Safari allows a page 100 changes of address in 30 seconds.
  const NO_PLACE = { frame: null, time: null };
  const TYPED_IN = "textarea, select, [contenteditable], input:not([type=range], [type=checkbox], [type=radio], [type=button])";
  const KEYS = [["Space", "play"], ["← →", "frame"], ["Shift ← →", "move or fault"], ["N P", "next, previous"], ["O", "overlay"], ["Z", "zoom"], ["S", "side by side"], ["Esc", "close"]];

  // The chosen video, then each other model's on its level: the same sample if it has one. Missing ones come last.
  function rivalsOf(index, id) {
    const { level, model, sample } = index, byModel = new Map([[model.codes[id], id]]);
    level.forEach((code, other) => {
      const isNew = !byModel.has(model.codes[other]), isSameSample = sample[other] === sample[id] && model.codes[other] !== model.codes[id];
      if (code === level[id] && (isNew || isSameSample)) byModel.set(model.codes[other], other);
    });
    const isMissing = (each) => index.verdict.names[index.verdict.codes[each]] === "missing";
    const nameOf = (each) => model.names[model.codes[each]], [, ...others] = byModel.values();
    return [id, ...others.sort((a, b) => isMissing(a) - isMissing(b) || vrbench.byName(nameOf(a), nameOf(b)))];
  }

  function lookOf(settings) {
    const centre = settings.get("centre")?.split("_").map(Number);
    return {
      overlay: settings.get("overlay") !== "off", zoom: ZOOMS.find((each) => each === Number(settings.get("zoom"))) ?? 1,
      centre: centre?.length === 2 && centre.every(Number.isFinite) ? centre : null,
    };
  }

  // `onMove(id)` is called for each video shown, and `onClose()` when the user or another panel closes the dialog.
  vrbench.viewer = (holder, index, { onMove, onClose }) => {
    const { remember, address } = vrbench, listening = new AbortController();
    let ids, id, view, keys = new Map(), latest = 0, pending, wanted;

    const button = (label, onclick, more) => el("button", { onclick, ...more }, label);
    const title = el("h2", { id: "viewer-title" }), position = el("span", { class: "position" }), body = el("div", { class: "viewer-body" });
    const previous = button("Previous", () => move(-1)), next = button("Next", () => move(1));
    const overlay = button("Overlay", toggleOverlay), zoom = button("", cycleZoom), side = button("", toggleSide);
    const embed = !address.isEmbedded() && el("a", { class: "embed-link" }, "Embed");
    const dialog = el("dialog", { class: "viewer", tabindex: -1, "aria-labelledby": "viewer-title", onclick, onclose: () => listening.signal.aborted || onClose() },
      el("header", {}, title, el("div", { class: "tools" }, overlay, zoom, side), el("div", { class: "tools steps" }, position, previous, next),
        button("Close", () => dialog.close(), { class: "close" })),
      body, el("footer", { class: "keys" }, KEYS.map(([key, use]) => el("span", {}, el("kbd", {}, key), ` ${use}`)), embed));

    function onclick({ target, detail, clientX, clientY }) {
      // After a click, Space should play the video and not press that button again.
      if (detail && target.closest("button") === document.activeElement) dialog.focus();
      const screen = !target.closest(".absent") && view?.screens.find(({ element }) => element.contains(target));
      if (screen) setLook({ zoom: Math.max(lookOf(address.settings()).zoom, 2), centre: screen.shareAt(clientX, clientY).map((share) => share.toFixed(3)).join("_") });
    }
    function setLook(changes) {
      remember(changes);
      const look = lookOf(address.settings());
      overlay.ariaPressed = look.overlay;
      Object.assign(zoom, { textContent: `Zoom ${look.zoom}×`, ariaPressed: look.zoom > 1 });
      for (const screen of view?.screens ?? []) screen.setLook(look);
    }
    function toggleOverlay() {
      setLook({ overlay: lookOf(address.settings()).overlay ? "off" : null });
    }
    function cycleZoom() {
      const further = ZOOMS[ZOOMS.indexOf(lookOf(address.settings()).zoom) + 1];
      setLook(further ? { zoom: further } : { zoom: null, centre: null });
    }
    function toggleSide() {
      if (!side.hidden) go(wanted, { side: dialog.classList.contains("several") ? null : 1 });
    }
    function move(way) {
      const to = ids[ids.indexOf(wanted) + way];
      return to == null ? undefined : go(to, { centre: null });
    }
    function go(to, changes) {
      remember({ open: vrbench.videoName(index, to), ...NO_PLACE, ...changes });
      return show(to, ids);
    }
    function notePlace() {
      if (pending) return;
      const turn = latest, write = () => turn === latest && dialog.isConnected && remember({ ...NO_PLACE, ...view.place() });
      write();
      const written = JSON.stringify(view.place());
      pending = setTimeout(() => {
        pending = null;
        if (turn === latest && JSON.stringify(view.place()) !== written) notePlace();
      }, ADDRESS_PAUSE_MS);
    }

    function partsFor(entry) {
      const viewer = {
        dialog, position: ids.indexOf(id) + 1, total: ids.length, next: () => move(1), previous: () => move(-1),
        frame: () => view.screens[0].frame, onKey: (key, handler) => keys.set(key.toLowerCase(), handler),
      };
      return vrbench.viewerParts.map((part) => part(entry, viewer));
    }

    // `among` are the videos that Next and Previous go through.
    async function show(shown, among) {
      const turn = ++latest, rivals = rivalsOf(index, shown), settings = address.settings();
      const several = settings.has("side") && rivals.length > 1, tiled = rivals.slice(0, MOST_SIDE_BY_SIDE);
      // Until the video is there, a key must not reach the parts of the one before.
      [wanted, ids, keys] = [shown, among, new Map()];
      const entries = await Promise.all((several ? tiled : [shown]).map((each) => vrbench.entryOf(index, each)));
      if (turn !== latest || !holder.isConnected) return;
      id = shown;
      const [entry] = entries, place = ids.indexOf(id), onRest = () => turn === latest && notePlace();
      title.textContent = terms.placeOf(entry, !several) || entry.video;
      position.textContent = place < 0 ? "Not in this filter" : `${(place + 1).toLocaleString("en")} of ${ids.length.toLocaleString("en")}`;
      [previous.disabled, next.disabled] = [place < 1, place === ids.length - 1];
      const models = rivals.length > tiled.length ? `${tiled.length} of ${count(rivals.length, "model")}` : count(rivals.length, "model");
      Object.assign(side, { hidden: rivals.length < 2, textContent: `Side by side (${models})`, ariaPressed: several });
      dialog.classList.toggle("several", several);
      if (!dialog.isConnected) {
        holder.append(dialog);
        dialog.showModal();
        dialog.focus();
      }
      // Focus left in the body would go to the next video's like-named button, and a second Enter would press that.
      if (body.contains(document.activeElement)) dialog.focus();
      vrbench.releaseVideos(body);
      view = several ? vrbench.sideBySide(entries, onRest) : vrbench.player(entry, partsFor(entry), onRest);
      body.replaceChildren(view.element);
      clearTimeout(pending);
      pending = null;
      setLook({});
      view.moveTo(settings);
      onMove(id);
    }

    function onKey(event) {
      if (!dialog.isConnected) return holder.isConnected || listening.abort();
      const key = event.key.toLowerCase(), { target } = event;
      if (event.ctrlKey || event.metaKey || event.altKey || target.closest(TYPED_IN)) return;
      if ([" ", "enter"].includes(key) && target.closest("button, a, summary, input:not([type=range])")) return;
      if (key.startsWith("arrow") && target.closest("[type=radio]")) return;
      const own = new Map(Object.entries({
        " ": view.toggle, arrowleft: () => view.step(-1, event.shiftKey), arrowright: () => view.step(1, event.shiftKey),
        n: () => move(1), p: () => move(-1), o: toggleOverlay, z: cycleZoom, s: toggleSide,
      }));
      const handler = own.get(key) ?? keys.get(key);
      if (!handler) return;
      event.preventDefault();
      // A held key scrubs, but must not pass a verdict on one video after another.
      if (!event.repeat || key.startsWith("arrow")) handler(event);
    }
    document.addEventListener("keydown", onKey, { signal: listening.signal });

    function remove() {
      latest++;
      listening.abort();
      vrbench.releaseVideos(dialog);
      dialog.close();
      dialog.remove();
    }
    return { show, remove };
  };

  // The settings that mean something only while a video is open.
  vrbench.viewer.CLOSED = { open: null, ...NO_PLACE, side: null, overlay: null, zoom: null, centre: null };
})();

// Filters run on an index of small integers. Rows and paths are read only for the videos on screen.
"use strict";
(() => {
  const { el, count, percent, terms } = vrbench;
  const PAGE_SIZE = 12, MOST_SIDE_BY_SIDE = 12;

  const placeOf = (entry) => [entry.game, entry.skin, entry.level, entry.sample != null && `sample ${entry.sample}`].filter(Boolean).join(" · ");
  const caption = (entry) => el("div", { class: "caption" }, el("b", {}, entry.model), terms.badge(entry.verdict), entry.unsure && el("small", {}, "unsure"));

  function facts(entry) {
    const shares = { Progress: entry.progress, Efficiency: entry.efficiency };
    const scores = ["pr", "sr", "sd", "em", "mf"].map((key) => [key.toUpperCase(), entry[key]?.toFixed(2) ?? "–"]);
    return el("dl", { class: "facts" }, [...Object.entries(shares).map(([name, share]) => [name, percent(share)]), ...scores]
      .map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value))));
  }

  // The chosen video, then each other model's on its level: the same sample if it has one.
  function rivalsOf(index, id) {
    const { level, model, sample } = index, byModel = new Map([[model.codes[id], id]]);
    level.forEach((code, other) => {
      const isNew = !byModel.has(model.codes[other]), isSameSample = sample[other] === sample[id] && model.codes[other] !== model.codes[id];
      if (code === level[id] && (isNew || isSameSample)) byModel.set(model.codes[other], other);
    });
    return [...byModel.values()].slice(0, MOST_SIDE_BY_SIDE);
  }

  async function openViewer(element, index, id, sideBySide) {
    const rivals = rivalsOf(index, id), entries = await Promise.all((sideBySide ? rivals : [id]).map((each) => vrbench.entryOf(index, each)));
    const players = entries.map(vrbench.player), [chosen] = entries;
    element.querySelector("dialog")?.close();
    const dialog = el("dialog", { class: sideBySide ? "viewer several" : "viewer", onclose: () => { vrbench.releaseVideos(dialog); dialog.remove(); } },
      el("header", {}, el("h2", {}, placeOf(chosen) || chosen.video),
        sideBySide && el("button", { onclick: () => players.forEach((player) => player.restart?.()) }, "Play all"),
        rivals.length > 1 && el("button", { onclick: () => openViewer(element, index, id, !sideBySide) },
          sideBySide ? "One video" : `Side by side (${count(rivals.length, "model")})`),
        el("button", { onclick: () => dialog.close() }, "Close")),
      el("div", { class: "players" }, entries.map((entry, place) => el("article", {}, caption(entry), players[place],
        !sideBySide && [facts(entry), el("p", { class: "file" }, entry.video)]))));
    element.append(dialog);
    dialog.showModal();
  }

  function matching(index, filters) {
    const tests = ["model", "game", "difficulty", "verdict"].filter((name) => filters.get(name)).map((name) => {
      if (name === "verdict" && filters.get(name) === "unsure") return (id) => index.unsure[id];
      const code = index[name].names.indexOf(filters.get(name));
      return (id) => index[name].codes[id] === code;
    });
    if (filters.get("fault")) {
      const hasFault = index.faults.names.map((kinds) => kinds.includes(filters.get("fault")));
      tests.push((id) => hasFault[index.faults.codes[id]]);
    }
    return index.order.filter((id) => tests.every((test) => test(id)));
  }

  vrbench.panel({
    id: "videos", page: "Videos", title: "Watch where they fail",
    note: "The tracked path is green until the first broken rule, and red after it. A pushed box is violet. On a drawn line, the route that was read is green, and each fault has a red ring. Open a video, then choose a fault to jump to its frame.",
    async render(element, filters) {
      const index = await vrbench.videoIndex(), cards = el("div", { class: "cards" }), pager = el("div", { class: "pager" });
      let latest = 0;
      const card = (entry) => el("button", { class: "card", onclick: () => openViewer(element, index, entry.id, false) },
        vrbench.thumbnail(entry), caption(entry), el("small", {}, placeOf(entry) || entry.video),
        el("small", { class: "kinds" }, entry.faults.map(({ kind }) => kind).filter(terms.isCheat).map(terms.faultName).join(", ")));
      async function show(first) {
        const turn = ++latest, ids = matching(index, filters), end = Math.min(first + PAGE_SIZE, ids.length);
        const entries = await Promise.all(ids.slice(first, end).map((id) => vrbench.entryOf(index, id)));
        if (turn !== latest) return;
        vrbench.releaseVideos(cards);
        cards.replaceChildren(...entries.map(card));
        pager.replaceChildren(el("output", {}, ids.length ? `${first + 1}–${end} of ${count(ids.length, "video")}` : "No videos match"),
          el("button", { disabled: !first, onclick: () => show(first - PAGE_SIZE) }, "Previous"),
          el("button", { disabled: end === ids.length, onclick: () => show(end) }, "Next"));
      }
      const menu = (name, options) => vrbench.select(terms.faultName(name), [["", "All"], ...options], (value) => {
        filters.set(name, value);
        if (location.hash) history.replaceState(null, "", `#Videos?${filters}`);
        show(0);
      }, filters.get(name));
      const verdicts = Object.entries(terms.VERDICTS).filter(([verdict]) => index.verdict.names.includes(verdict));
      element.append(el("div", { class: "controls" },
        ["model", "game", "difficulty"].map((name) => menu(name, index[name].names.filter(Boolean).sort())),
        menu("fault", [...new Set(index.faults.names.flat())].sort().map((kind) => [kind, terms.faultName(kind)])),
        menu("verdict", [...verdicts, ["unsure", "Referee unsure"]]), pager), cards);
      await show(0);
    },
  });
})();

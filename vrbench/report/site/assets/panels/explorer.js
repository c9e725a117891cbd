// Filters run on an index of small integers. Rows and paths are read only for the videos on screen.
"use strict";
(() => {
  const { el, count, terms, remember, address } = vrbench;
  const PAGE_SIZE = 12, FILTERS = ["model", "game", "difficulty", "fault", "verdict", "level"];
  const MARKS = { unsure: "Referee unsure", reviewed: "Reviewed" };

  function matching(index, settings) {
    const among = (codes, names, isWanted) => {
      const wanted = names.map(isWanted);
      return (id) => wanted[codes[id]];
    };
    const tests = FILTERS.filter((name) => settings.get(name)).map((name) => {
      const value = settings.get(name);
      if (name === "verdict" && Object.hasOwn(MARKS, value)) return (id) => index[value]?.[id];
      if (name === "fault") return among(index.faults.codes, index.faults.names, (kinds) => kinds.includes(value));
      if (name === "level") return among(index.level, index.level_names, (each) => each === value);
      return among(index[name].codes, index[name].names, (each) => each === value);
    });
    return Array.from(index.order).filter((id) => tests.every((test) => test(id)));
  }

  function menus(index, settings, choose) {
    function menu(name, options) {
      const chosen = settings.get(name), label = (name === "verdict" && (terms.VERDICTS[chosen] ?? MARKS[chosen])) || chosen;
      // An address may ask for what this report lacks, and the menu shouldn't then say "All".
      const stray = chosen && !options.some(([value]) => value === chosen) ? [[chosen, label]] : [];
      return vrbench.select(terms.faultName(name), [["", "All"], ...options, ...stray], (value) => choose(name, value), chosen);
    }
    const verdicts = Object.entries(terms.VERDICTS).filter(([verdict]) => index.verdict.names.includes(verdict));
    const inOrder = (names) => names.filter(Boolean).sort(vrbench.byName);
    return [
      ...["model", "game", "difficulty"].map((name) => menu(name, inOrder(index[name].names).map((each) => [each, each]))),
      menu("fault", [...new Set(index.faults.names.flat())].sort().map((kind) => [kind, terms.faultName(kind)])),
      menu("verdict", [...verdicts, ...Object.entries(MARKS)]),
      ...(settings.get("level") ? [menu("level", [])] : []),
    ];
  }

  vrbench.panel({
    id: "videos", page: "Videos", title: "Watch where they fail",
    get note() {
      const tracked = "The tracked path is green until the first broken rule, and red after it. A pushed box is violet. ";
      return `${vrbench.site.drawn_lines ? "" : tracked}On a drawn line, the route that was read is green, and each fault has a red ring. Open a video to check its verdict.`;
    },
    async render(element) {
      const index = await vrbench.videoIndex(), cards = el("div", { class: "cards" }), filters = el("div", { class: "filters" });
      const range = el("output"), notice = el("p", { class: "notice", hidden: true });
      const [previous, next] = [["Previous", -1], ["Next", 1]].map(([label, way]) => el("button", { onclick: () => turnTo(page + way) }, label));
      const filterKey = () => JSON.stringify(FILTERS.map((name) => address.settings().get(name)));
      let ids, filtered, page, drawn, latest = 0, viewer, viewed;

      const card = (entry) => el("button", { class: "card", "data-id": entry.id, onclick: () => open(entry.id) },
        vrbench.thumbnail(entry), terms.caption(entry), el("small", {}, terms.placeOf(entry, true) || entry.video),
        el("small", { class: "kinds" }, entry.faults.map(({ kind }) => kind).filter(terms.isCheat).map(terms.faultName).join(", ")));

      function setPage(wanted) {
        page = Math.max(Math.min(wanted, Math.ceil(ids.length / PAGE_SIZE) - 1), 0);
        remember({ page: page ? page + 1 : null });
      }
      async function turnTo(wanted) {
        setPage(wanted);
        if (drawn === filtered + page) return;
        const turn = ++latest, first = page * PAGE_SIZE, shown = ids.slice(first, first + PAGE_SIZE);
        drawn = null;
        const entries = await Promise.all(shown.map((id) => vrbench.entryOf(index, id)));
        if (turn !== latest) return;
        drawn = filtered + Math.floor(first / PAGE_SIZE);
        vrbench.releaseVideos(cards);
        cards.replaceChildren(...entries.map(card));
        range.textContent = terms.worded(ids.length ? `${first + 1}–${first + shown.length} of ${count(ids.length, "video")}` : "No videos match");
        [previous.disabled, next.disabled] = [!first, first + PAGE_SIZE >= ids.length];
      }
      const pageOf = (id) => (ids.includes(id) ? Math.floor(ids.indexOf(id) / PAGE_SIZE) : page);

      function refilter() {
        [filtered, ids] = [filterKey(), matching(index, address.settings())];
      }
      function choose(name, value) {
        remember({ [name]: value });
        refilter();
        notice.hidden = true;
        turnTo(0);
      }

      function view(id) {
        viewer ??= vrbench.viewer(element, index, { onMove: (shown) => setPage(pageOf((viewed = shown))), onClose });
        return viewer.show(id, ids);
      }
      function open(id) {
        if (viewer) return;
        // A frame shares its history with the page around it, so there Back is left alone.
        remember({ open: vrbench.videoName(index, id) }, window === top && { opened: true });
        notice.hidden = true;
        view(id);
      }
      function onClose() {
        if (history.state?.opened) return history.back();
        remember(vrbench.viewer.CLOSED);
        follow(address.settings());
      }

      async function follow(settings) {
        if (!element.isConnected) return;
        const isSameFilter = filtered === filterKey(), name = settings.get("open");
        if (!isSameFilter) {
          refilter();
          filters.replaceChildren(...menus(index, settings, choose));
        }
        const id = name === "first" ? ids[0] : name && (await vrbench.findVideo(index, name)), isFound = Number.isInteger(id) && id >= 0;
        const left = viewer && !isFound && isSameFilter ? viewed : null;
        Object.assign(notice, { hidden: !name || isFound || name === "first", textContent: `${terms.worded("This report has no video named")} ${name}.` });
        if (isFound) {
          remember({ open: vrbench.videoName(index, id) });
          page ??= 0;
          return void (await Promise.all([turnTo(pageOf(id)), view(id)]));
        }
        viewer?.remove();
        viewer = null;
        remember(vrbench.viewer.CLOSED);
        // Going back takes a moment, in which the reader may have turned from the viewed video's page.
        await turnTo(left == null ? (parseInt(settings.get("page")) || 1) - 1 : page);
        if (left != null) cards.querySelector(`[data-id="${left}"]`)?.focus();
      }

      element.append(el("div", { class: "controls" }, filters, el("div", { class: "pager" }, range, previous, next)), notice, cards);
      await follow(address.settings());
      return follow;
    },
  });
})();

"use strict";
(() => {
  const { el, percent, count, terms } = vrbench;
  const KINDS = { video: "Video models", vlm: "Vision-language models" };
  const { ALPHA, points, interval, pValue, difference } = vrbench.estimates, { worded } = terms;
  const verb = (row) => (row.kind === "video" && row.measure === "sr" ? "reaching the goal in" : "solving");
  const fraction = (row) => `${row.covered.toLocaleString("en")} of ${row.levels.toLocaleString("en")}`;
  const whyUnranked = (board, row) => (row.rank == null ? "did not answer every question" : `fewer than ${board.least_levels} levels`);

  function headline(board, rows) {
    const [first, ...others] = rows.filter((row) => row.ranked), second = others[0];
    if (!first && rows.every((row) => row.rank == null)) return ["No model answered every question, so none is ranked.", "Each score is over the questions that its model answered."];
    if (!first) return ["There are too few levels here to name a leader.", `A model needs ${board.least_levels} levels to be ranked.`];
    const name = el("em", {}, first.model), score = `${verb(first)} ${percent(first.mean)} of ${count(first.levels, "level")}`;
    if (!second) return [[name, ` is the only ranked model, ${score}.`], `The 95% interval is ${interval(first)}.`];
    const gap = difference(board, first.model, second.model), isClear = (pair) => pair?.mean > 0 && pair.p_value < ALPHA;
    const beaten = others.filter((row) => isClear(difference(board, first.model, row.model))).length;
    const lead = first.rank === second.rank
      ? [name, " and ", el("em", {}, second.model), ` share the lead, ${verb(first)} ${percent(first.mean)}.`]
      : [name, ` leads, ${score}. Its lead over ${second.model} ${gap ? `is ${isClear(gap) ? "" : "not "}significant` : "can't be tested"}.`];
    const test = gap
      ? `On the ${count(gap.clusters, "level")} that both were given, the gap is ${points(gap.mean)} points (${pValue(gap.p_value)}).`
      : "The two have no level in common.";
    return [lead, `${test} ${first.model} is significantly ahead of ${beaten} of ${count(others.length, "other ranked model")}.`];
  }

  function intervalBar(row) {
    const at = (share) => `${100 * share}%`, low = row.low ?? 0, high = row.high ?? 1;
    return el("div", { class: "interval", role: "img", "aria-label": `${percent(row.mean)}, ${interval(row)}`,
      style: { color: row.ranked ? vrbench.colour(row.model) : "#9a9da3" } },
    el("i", { style: { left: at(low), width: at(high - low) } }), el("b", { style: { left: at(row.mean) } }));
  }

  function commonCheats(row) {
    const cheats = Object.entries(row.faults ?? {}).filter(([kind, share]) => share && terms.isCheat(kind));
    return cheats.sort((a, b) => b[1] - a[1]).slice(0, 2).map(([kind, share]) =>
      terms.videosLink({ model: row.model, fault: kind }, { class: "cheat", title: terms.faultMeaning(kind) },
        terms.faultName(kind), row.ranked && el("span", {}, percent(share))));
  }

  const corrections = (row) => row.reviewed > 0 && terms.videosLink({ model: row.model, verdict: "reviewed" }, { class: "corrections" },
    `A person reviewed ${row.reviewed.toLocaleString("en")} and corrected ${row.overruled.toLocaleString("en")}`);

  function table(board, rows) {
    const isVideo = rows[0].kind === "video", isRefereed = isVideo && rows.some((row) => row.measure === "solved");
    const tallies = isVideo ? ["unreadable", "missing", "unsure"] : ["unreadable", "unanswered"];
    const number = (text, more = "") => el("td", { class: `number ${more}` }, text);
    const heading = (text) => el("th", { class: "number" }, text);
    const line = (row) => el("tr", { class: !row.ranked && "unranked" },
      el("td", { class: "rank" }, row.ranked ? row.rank : ""),
      el("th", { scope: "row", title: row.run }, terms.breakable(row.model), row.partial && el("small", {}, " partial"),
        isRefereed && row.measure === "sr" && el("small", {}, " SR, not refereed"),
        row.min_samples < row.max_samples && el("small", { class: "uneven" }, ` ${row.min_samples} to ${row.max_samples} samples a level`), corrections(row)),
      number(percent(row.mean), "score"), number(fraction(row), row.covered < row.levels ? "covered gaps" : "covered muted"),
      el("td", { class: "bar" }, intervalBar(row)), number(interval(row), "muted"),
      isRefereed && [number(percent(row.metrics.reached_goal)), el("td", {}, commonCheats(row))],
      number((row.count - row.missing).toLocaleString("en")), tallies.map((key) => number(row[key] ?? 0, row[key] ? "" : "zero")));
    const few = rows.filter((row) => !row.ranked);
    return el("div", { class: "scroll" }, el("table", { class: "board" },
      el("thead", {}, el("tr", {}, el("th"), el("th", {}, worded(KINDS[rows[0].kind])), heading(isRefereed ? "Solved" : "SR"), heading("Levels covered"),
        el("th", {}, el("div", { class: "scale" }, ["0", "50", "100%"].map((tick) => el("span", {}, tick)))), heading("95% interval"),
        isRefereed && [heading("Reached goal"), el("th", {}, "Commonest cheats")],
        heading(isVideo ? worded("Videos") : "Plans"), tallies.map((key) => heading(terms.faultName(key))))),
      el("tbody", {}, rows.filter((row) => row.ranked).map(line),
        few.length > 0 && el("tr", { class: "divider" }, el("td"), el("td", { colspan: 11 },
          `Not ranked: ${[...new Set(few.map((row) => whyUnranked(board, row)))].join(", or ")}`)),
        few.map(line))));
  }

  vrbench.panel({
    id: "leaderboard", page: "Leaderboard", title: "Leaderboard",
    async render(element) {
      const board = await vrbench.load("leaderboard");
      element.append(...board.warnings.map((warning) => el("p", { class: "warning", role: "alert" }, warning)));
      for (const kind of Object.keys(KINDS)) {
        const rows = board.models.filter((row) => row.kind === kind);
        if (!rows.length) continue;
        const [lead, detail] = headline(board, rows);
        const method = kind === "video"
          ? `${board.methods.join(" ")} ${worded("Missing and unreadable videos count as unsolved.")}`
          : "Each model writes a plan of moves, which the game plays out. An unreadable plan counts as unsolved. A question with no answer is left out.";
        const sr = kind === "video" ? "SR, the success rate, is the share that reach the goal, whatever rules they break." : "SR, the success rate, is the share of plans that solve their level.";
        const key = rows.some((row) => row.measure !== "solved") || kind !== "video" ? `${sr} ` : "";
        element.append(el(element.querySelector("h1") ? "h2" : "h1", { class: "headline" }, lead), el("p", { class: "standfirst" }, detail),
          table(board, rows), el("p", { class: "method" }, `${key}${method} Each level weighs the same, however many samples it has. Intervals are clustered by level.`));
        if (kind === "video") element.append(...board.notes.map((note) => el("p", { class: "warning scope" }, note)));
      }
      if (vrbench.site.panels.includes("footing")) {
        element.append(el("p", { class: "warning", style: { marginTop: "12px" } }, "These models differ in kind, or in the levels that they answered. ",
          el("a", { href: "index.html#One%20footing", target: vrbench.address.isEmbedded() && "_blank" }, "Compare them on the levels that they share"), "."));
      }
    },
  });

  vrbench.panel({
    id: "matrix", page: "Leaderboard", title: "By game and difficulty",
    note: "The leaderboard's measure, over the number of levels. A cell with fewer than five is paler.",
    async render(element) {
      const board = await vrbench.load("leaderboard"), order = ["easy", "medium", "hard"];
      const key = (...names) => JSON.stringify(names), place = (name) => (order.indexOf(name) + 4) % 4;
      const cells = new Map(board.matrix.map((cell) => [key(cell.model, cell.game, cell.difficulty), cell]));
      const games = [...new Set(board.matrix.map((cell) => cell.game))].sort().map((game) => [game,
        [...new Set(board.matrix.filter((cell) => cell.game === game).map((cell) => cell.difficulty))].sort((a, b) => place(a) - place(b))]);
      function cell(row, game, difficulty) {
        const found = cells.get(key(row.model, game, difficulty));
        if (!found) return el("td", { class: "zero" }, "·");
        const text = [percent(found.mean), el("small", {}, found.covered < found.levels ? `${fraction(found)} covered` : `of ${found.levels}`)];
        return el("td", { style: terms.shade("23, 121, 92", found.mean * (found.levels < 5 ? 0.45 : 1)), title: `95% interval: ${interval(found)}` },
          row.kind === "video" ? terms.videosLink({ model: row.model, game, difficulty }, {}, text) : text);
      }
      element.append(el("div", { class: "scroll" }, el("table", { class: "heat" },
        el("thead", {}, el("tr", {}, el("td"), games.map(([game, grades]) => el("th", { colspan: grades.length, class: "group" }, game ?? "unknown"))),
          el("tr", {}, el("td"), games.map(([, grades]) => grades.map((grade) => el("th", {}, grade ?? "unknown"))))),
        el("tbody", {}, board.models.map((row) => el("tr", { class: !row.ranked && "unranked" }, el("th", { scope: "row" }, row.model),
          games.map(([game, grades]) => grades.map((grade) => cell(row, game, grade)))))))));
    },
  });

  vrbench.panel({
    id: "unpaired", page: "Leaderboard", title: "Videos of no chosen level",
    async render(element) {
      const { count: total, lines, rest, scored } = await vrbench.load("unpaired");
      element.append(el("details", { open: !scored },
        el("summary", {}, worded(scored ? `${count(total, "video")}, counted in no score` : `There is no score: ${count(total, "video")}, and none paired with a level`)),
        el("ul", {}, lines.map((line) => el("li", {}, line)), rest > 0 && el("li", {}, `and ${rest.toLocaleString("en")} more; all are in results.jsonl`))));
    },
  });
})();

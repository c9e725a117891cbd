"use strict";
(() => {
  const { el, count, percent, terms } = vrbench;
  // Okabe and Ito's palette. A mark also has its fault's number, so colour is never the only sign.
  const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#a86f00", "#3d8fbf", "#000000"];
  const SAME_SPOT = 0.04;
  const notes = (lines) => lines.length > 0 && el("p", { class: "note" }, lines.join(" "));
  const mark = (kind, attributes = {}) => el("i", {
    ...attributes, class: "failure-mark", style: { background: COLOURS[kind % COLOURS.length], ...attributes.style },
  }, String(kind + 1));

  function grouped(items, keyOf) {
    const groups = new Map();
    for (const item of items) {
      const key = keyOf(item);
      if (!groups.has(key)) groups.set(key, []);
      groups.get(key).push(item);
    }
    return groups;
  }

  function pooled(game, spots, side) {
    const counts = Array(side * side).fill(0), cell = (share) => Math.min(Math.floor(share * side), side - 1);
    for (const { x, y } of spots) counts[cell(y) * side + cell(x)]++;
    const most = Math.max(...counts);
    return el("figure", {},
      el("div", { class: "failure-grid", role: "img", "aria-label": `Failures over the board in ${game}`, style: { gridTemplateColumns: `repeat(${side}, 1fr)` } },
        counts.map((n) => el("span", n ? { title: count(n, "failure"), style: { background: `rgba(184, 64, 42, ${0.12 + 0.88 * n / most})` } } : {}))),
      el("figcaption", {}, el("b", {}, game), ` ${count(spots.length, "failure")}, up to ${most} in a square`));
  }

  function pictured(level, spots, kinds) {
    const groups = [...grouped(spots, ({ kind, x, y }) => `${kind} ${Math.round(x / SAME_SPOT)} ${Math.round(y / SAME_SPOT)}`).values()];
    groups.sort((a, b) => b.length - a.length);
    return el("figure", {},
      el("div", { class: "failure-level" }, el("img", { src: level.picture, alt: `${level.game} ${level.name}` }), groups.map((group) => {
        const [{ kind, x, y }] = group, size = `${Math.min(16 * Math.sqrt(group.length), 16 + 24 * group.length / groups[0].length)}px`;
        return mark(kind, {
          title: `${terms.faultName(kinds[kind])}: ${count(group.length, terms.worded("video"))}`,
          style: { left: `${100 * x}%`, top: `${100 * y}%`, width: size, height: size },
        });
      })),
      el("figcaption", {}, el("b", {}, level.game), ` ${level.name}, skin ${level.skin}: ${count(spots.length, "failure")}`));
  }

  vrbench.panel({
    id: "failure-places", page: "Failures", title: "Where on the board models fail",
    note: "Where each video's first failing fault happened, or where the player stopped.",
    async render(element, settings) {
      const data = await vrbench.load("failure-places"), boards = el("div");
      const every = data.spots.map(([model, game, kind, level, x, y]) => ({ model: data.models[model], game: data.games[game], kind, level, x, y }));
      const draw = (model) => {
        const spots = every.filter((spot) => !model || spot.model === model), onLevels = spots.filter((spot) => spot.level >= 0);
        const kinds = [...new Set(onLevels.map((spot) => spot.kind))].sort((a, b) => a - b);
        boards.replaceChildren(el("div", {},
          el("h3", {}, "All levels of a game"),
          el("div", { class: "failure-boards" }, [...grouped(spots, (spot) => spot.game)].map(([game, own]) => pooled(game, own, data.grid))),
          onLevels.length > 0 && [
            el("h3", {}, "The levels with the most failures"),
            el("p", { class: "failure-key" }, kinds.map((kind) => el("span", {}, mark(kind), terms.faultName(data.kinds[kind])))),
            el("div", { class: "failure-boards" }, [...grouped(onLevels, (spot) => spot.level)].sort(([a], [b]) => a - b)
              .map(([level, own]) => pictured(data.levels[level], own, data.kinds))),
          ]));
      };
      const chosen = data.models.includes(settings.get("failing")) ? settings.get("failing") : "";
      const choose = (model) => { vrbench.remember({ failing: model || null }); draw(model); };
      element.append(el("div", {}, el("div", { class: "controls" }, vrbench.select("Model", [["", "All"], ...data.models], choose, chosen)), boards, notes(data.notes)));
      draw(chosen);
    },
  });

  vrbench.panel({
    id: "route-length", page: "Failures", title: "Success against route length",
    note: "Levels are binned by the moves in an optimal solution. Bars are 95% intervals, clustered by level. Models stand slightly apart so that none hides another.",
    async render(element, settings) {
      const data = await vrbench.load("route-length"), games = grouped(data.rows, (row) => row.game);
      const chart = el("div"), body = el("tbody");
      const span = (row) => (row.min_moves === row.max_moves ? `${row.min_moves}` : `${row.min_moves}–${row.max_moves}`);
      const draw = (game) => {
        const rows = games.get(game), models = [...grouped(rows, (row) => row.model)], moves = rows.map((row) => row.moves);
        // Models stand slightly apart, so that equal figures don't hide each other.
        const apart = Math.max(Math.max(...moves) - Math.min(...moves), 1) * Math.min(0.02, 0.12 / models.length);
        body.replaceChildren(...models.flatMap(([model, own]) => own.map((row) => el("tr", {}, el("th", { scope: "row" }, model),
          [span(row), percent(row.mean), `${percent(row.low)}–${percent(row.high)}`, `${row.covered}/${row.levels}`].map((text) => el("td", { class: "number" }, text))))));
        return vrbench.plot(chart, models.map(([model, own], at) => ({
          x: own.map((row) => row.moves + (at - (models.length - 1) / 2) * apart), y: own.map((row) => row.mean),
          name: vrbench.escape(model), mode: "lines+markers", line: { color: vrbench.colour(model) },
          text: own.map((row) => `${span(row)} moves: ${percent(row.mean)}`), hoverinfo: "text+name",
          error_y: { array: own.map((row) => row.high - row.mean), arrayminus: own.map((row) => row.mean - row.low), thickness: 1, width: 0 },
        })), {
          height: 420, showlegend: true, legend: { orientation: "h", y: -0.2 },
          xaxis: { title: { text: "Moves in an optimal solution" } }, yaxis: { tickformat: ".0%", range: [-0.03, 1.03] },
        });
      };
      const chosen = games.has(settings.get("length-game")) ? settings.get("length-game") : [...games.keys()][0];
      const choose = (game) => { vrbench.remember({ "length-game": game }); draw(game); };
      const headings = ["Moves", "Success", "95% interval", "Levels covered"].map((text) => el("th", { class: "number" }, text));
      element.append(el("div", {}, el("div", { class: "controls" }, vrbench.select("Game", [...games.keys()], choose, chosen)), chart,
        el("details", {}, el("summary", {}, "The numbers"),
          el("div", { class: "scroll" }, el("table", {}, el("thead", {}, el("tr", {}, el("th", {}, "Model"), headings)), body))),
        notes(data.notes)));
      await draw(chosen);
    },
  });

  vrbench.panel({
    id: "dataset-lost", page: "Failures", title: "Where models fail",
    async render(element) {
      const lost = await vrbench.load("dataset-lost");
      element.append(el("p", { class: "notice" }, `${lost.join(" ")} Build the report again with dataset=DIR.`));
    },
  });
})();

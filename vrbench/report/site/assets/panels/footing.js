// Every kind of model in one table, on the levels that they share. The address holds `models` and `base`.
"use strict";
(() => {
  const { el, percent, count, terms } = vrbench, { ALPHA, points, interval, pValue } = vrbench.estimates;
  const KINDS = { video: "Video", line: "Line", vlm: "Language" };
  const signed = (share) => `${points(share) > 0 ? "+" : points(share) < 0 ? "−" : ""}${Math.abs(points(share))}`;
  const number = (...parts) => el("td", { class: "number" }, parts), small = (text) => el("small", {}, text);

  function table(view, base) {
    const heading = (text, below) => el("th", { class: "number" }, text, below && [el("br"), small(below)]);
    function lead(row) {
      const pair = view.pairs.find(({ a, b }) => a === row.model && b === base);
      return pair ? number(el(pair.p_value < ALPHA ? "b" : "span", {}, signed(pair.mean)), small(`${signed(pair.low)} to ${signed(pair.high)}`), small(pValue(pair.p_value))) : number("–");
    }
    const gaps = (row) => ["missing", "unreadable"].filter((key) => row[key]).map((key) => `${row[key].toLocaleString("en")} ${key}`);
    const line = (row) => el("tr", {},
      el("th", { scope: "row" }, el("span", { "aria-hidden": "true", style: { color: vrbench.colour(row.model) } }, "● "), terms.breakable(row.model)),
      el("td", {}, KINDS[row.kind], gaps(row).map(small)), number(el("b", {}, percent(row.mean)), small(interval(row))), lead(row),
      row.efficiency == null ? number("–") : number(row.efficiency.toFixed(2), small(`on ${count(row.efficiency_levels, "level")}`)),
      view.games.map((game) => number(percent(row.games[game].mean))));
    return el("div", { class: "scroll" }, el("table", { class: "figures" },
      el("thead", {}, el("tr", {}, el("th", {}, "Model"), el("th", {}, "Kind"), heading("Solved"), heading("Difference", "in points"), heading("Efficiency"),
        view.games.map((game) => heading(game, count(view.models[0].games[game].levels, "level"))))),
      el("tbody", {}, view.models.map(line))));
  }

  vrbench.panel({
    id: "footing", page: "One footing", title: "One footing",
    note: "Models of every kind on the levels that they all share, with 95% intervals. A difference is paired, and bold at p < 0.05, not corrected for the number of comparisons.",
    async render(element, settings) {
      const { views, method } = await vrbench.load("footing");
      let view = views.find(({ id }) => id === settings.get("models")) ?? views[0], wanted = settings.get("base");
      const bases = el("div"), body = el("div");
      function drawTable() {
        const names = view.models.map((row) => row.model), base = names.includes(wanted) ? wanted : view.base;
        body.replaceChildren(
          ...(names.length ? [el("p", { class: "q-lead" }, `${count(names.length, "model")} on ${count(view.levels, "shared level")}.`), table(view, base)] : []),
          ...view.notes.map((note) => el("p", { class: "warning scope" }, note)), el("p", { class: "method" }, method));
        return [names, base];
      }
      function draw() {
        const [names, base] = drawTable();
        bases.replaceChildren(names.length ? vrbench.select("Difference from", names, (name) => {
          vrbench.remember({ base: (wanted = name) });
          drawTable();
        }, base) : "");
      }
      element.append(el("div", { class: "controls" }, views.length > 1 && vrbench.select("Models", views.map(({ id, label }) => [id, label]), (id) => {
        view = views.find((each) => each.id === id);
        vrbench.remember({ models: id });
        draw();
      }, view.id), bases), body);
      draw();
    },
  });
})();

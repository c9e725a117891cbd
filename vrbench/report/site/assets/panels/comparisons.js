// Paired differences and pass@K, each as a chart and as a table.
"use strict";
(() => {
  const { el, percent, count, escape, colour } = vrbench, { ALPHA, points, interval, pValue, difference } = vrbench.estimates;
  const NARROW_PX = 640, NARROW_LABEL = 14;
  const signed = (share) => `${points(share) > 0 ? "+" : points(share) < 0 ? "−" : ""}${Math.abs(points(share))}`;

  const table = (headings, rows) => el("div", { class: "scroll" }, el("table", { class: "figures" },
    el("thead", {}, el("tr", {}, headings.map((text, place) => el("th", { class: place > 0 && "number" }, text)))),
    el("tbody", {}, rows.map(([name, ...cells]) => el("tr", {}, el("th", { scope: "row" }, vrbench.terms.breakable(name)), cells.map((cell) => el("td", { class: "number" }, cell)))))));

  vrbench.panel({
    id: "pairs", page: "Comparisons", title: "Is the difference real?",
    note: "One model minus each other, on the levels that both were given, with 95% intervals. A filled mark has p < 0.05, not corrected for the number of comparisons.",
    async render(element, settings) {
      const board = await vrbench.load("leaderboard"), chart = el("div"), numbers = el("div"), names = board.models.map((row) => row.model);
      // On a phone, whole names would leave the marks no room. The table has them.
      const label = (name) => (innerWidth < NARROW_PX && name.length > NARROW_LABEL ? `…${name.slice(1 - NARROW_LABEL)}` : name);
      function draw(model) {
        const tested = names.map((other) => ({ other, ...difference(board, model, other) })).filter((row) => row.p_value != null);
        const rows = tested.filter((row) => row.low != null), y = rows.map((_, index) => index);
        numbers.replaceChildren(table(["Against", "Lead, in points", "95% interval", "Test", "Levels"], tested.map((row) => [
          row.other, el(row.p_value < ALPHA ? "b" : "span", {}, signed(row.mean)), row.low == null ? "no interval" : `${signed(row.low)} to ${signed(row.high)}`,
          pValue(row.p_value), row.clusters.toLocaleString("en")])));
        return vrbench.plot(chart, [{
          x: rows.map((row) => 100 * row.mean), y, mode: "markers", hoverinfo: "text",
          text: rows.map((row) => escape(`${signed(row.mean)} points on ${count(row.clusters, "level")}, ${pValue(row.p_value)}`)),
          marker: { size: 11, color: colour(model), symbol: rows.map((row) => (row.p_value < ALPHA ? "circle" : "circle-open")) },
          error_x: { array: rows.map((row) => 100 * (row.high - row.mean)), arrayminus: rows.map((row) => 100 * (row.mean - row.low)), width: 0, color: colour(model) },
        }], {
          height: 110 + 36 * rows.length, yaxis: { tickvals: y, ticktext: rows.map((row) => `${escape(label(row.other))}  `), range: [rows.length - 0.5, -0.5], showgrid: false },
          xaxis: { title: { text: `Lead of ${escape(label(model))}, in points` }, range: [-104, 104], zeroline: true, zerolinecolor: "#16191f" },
        });
      }
      function choose(model) {
        vrbench.remember({ compare: model });
        draw(model);
      }
      const chosen = names.find((name) => name === settings.get("compare")) ?? names[0];
      element.append(el("div", { class: "controls" }, vrbench.select("Model", names, choose, chosen)), chart, numbers, ...vrbench.terms.reviewedNote(board.models));
      await draw(chosen);
    },
  });

  vrbench.panel({
    id: "pass-at-k", page: "Comparisons", title: "With more attempts",
    note: "pass@K: the chance that at least one of K attempts at a level succeeds, with 95% intervals in the table. A level with fewer videos stands on those it has.",
    async render(element) {
      const place = (curve) => vrbench.site.models.indexOf(curve.model), chart = el("div");
      const curves = (await vrbench.load("pass-at-k")).toSorted((a, b) => place(a) - place(b));
      const { models } = await vrbench.load("leaderboard");
      const ks = [...new Set(curves.flatMap((curve) => curve.points.map(({ k }) => k)))].sort((a, b) => a - b);
      const cell = (point) => (point ? [percent(point.mean), el("small", {}, interval(point))] : "–");
      element.append(chart, table(["Model", ...ks.map((k) => `pass@${k}`)],
        curves.map((curve) => [curve.model, ...ks.map((k) => cell(curve.points.find((point) => point.k === k)))])),
        ...vrbench.terms.reviewedNote(models.filter((row) => curves.some((curve) => curve.model === row.model))));
      await vrbench.plot(chart, curves.map((curve) => ({
        x: curve.points.map(({ k }) => k), y: curve.points.map(({ mean }) => mean), name: escape(curve.model),
        mode: "lines+markers", line: { color: colour(curve.model) },
      })), {
        height: 380, showlegend: true, legend: innerWidth < NARROW_PX ? { orientation: "h", y: -0.25 } : {},
        xaxis: { title: { text: "K" }, tickvals: ks }, yaxis: { tickformat: ".0%", range: [0, 1.03] },
      });
    },
  });
})();

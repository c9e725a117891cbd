// Each benchmark's models, compared on the questions that they share.
"use strict";
(() => {
  const { el, count } = vrbench, { fixed, signed, number, table, setting, modelCell } = vrbench.questions;
  const BENCHMARKS = {
    "vladbench": ["VLADBench", "question", "With answers, a score is the mean credit by sample, with boxes read as pixels. That is not TOTAL."],
    "physvista": ["PhysVista", "question", "With answers, a score is the mean accuracy by video, over the accuracy tasks."],
    "puzzle-scores": ["Questions", "level", "A score is the share of levels solved."],
  };

  function basis(row, noun) {
    if (row.tasks == null) return row.questions ? count(row.questions, noun) : "none";
    return row.tasks ? `${count(row.tasks, "whole task")}, ${count(row.questions, noun)}` : "no whole task";
  }

  function intervalBar(row, reach) {
    const at = (points) => 50 + 50 * points / reach, [low, high] = row.interval ?? Array(2).fill(row.score - row.other);
    return el("td", { class: "q-interval" }, el("div", { style: { color: vrbench.colour(row.name) } },
      el("i", { style: { left: `${at(low)}%`, width: `${at(high) - at(low)}%` } }), el("b", { style: { left: `${at(row.score - row.other)}%` } })));
  }

  function comparison({ name, rows }, noun) {
    const against = name ?? rows[0].name, isTied = rows.slice(1).some((row) => Math.abs(row.score - rows[0].score) < 1e-9);
    const reach = Math.max(1, ...rows.filter((row) => row.questions).flatMap((row) => [row.score - row.other, ...row.interval ?? []]).map(Math.abs));
    const difference = (row) => (row.questions && row.name !== against
      ? [number(signed(row.score - row.other, 1)), number(row.interval?.map((end) => signed(end, 1)).join(" to ") ?? "no answers", { class: "number muted" }), intervalBar(row, reach)]
      : [number("–"), number("–"), el("td", { class: "q-interval" })]);
    return [
      el("p", { class: "q-lead" }, name == null ? `All on the same ${basis(rows[0], noun)}. Differences are from ${isTied ? "one of " : ""}the best, ${against}.`
        : `Each row has the ${noun}s that it shares with ${against}, so compare within a row, and not between rows.`),
      table(["Model", "Score", ...(name == null ? [] : [against, "Shared"]), "Difference", "95% interval", ""], rows.map((row) =>
        el("tr", { "data-model": row.name }, modelCell(row), number(fixed(row.score)),
          name != null && [number(fixed(row.other)), number(basis(row, noun))], difference(row))), { kind: "q-matrix" })];
  }

  for (const [benchmark, [page, noun, measure]] of Object.entries(BENCHMARKS)) {
    vrbench.panel({
      id: `${benchmark}-shared`, page, title: `On the ${noun}s that they share`,
      note: `${measure} Intervals are paired. An import holds no answers, so ${noun === "level" ? "it can't be compared here."
        : "it is compared by the scores of whole tasks of the same name and size, and has no interval."}`,
      async render(element) {
        const { groups, pairs } = await vrbench.load(`${benchmark}-shared`), holder = el("div");
        const views = new Map([
          ...groups.map((group) => (group.everyone ? ["all", ["All models", group]] : ["runs", ["All models with answers", group]])),
          ...pairs.map((pair) => [`with ${pair.name}`, [`Each with ${pair.name}`, pair]])]);
        const draw = (view) => holder.replaceChildren(...comparison(views.get(view)[1], noun));
        const menu = setting("Compare", "compare", [...views].map(([view, [label]]) => [view, label]), draw);
        element.append(el("div", { class: "controls" }, menu), holder);
        draw(menu.chosen);
      },
    });
  }
})();

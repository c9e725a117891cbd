// The scores of puzzle plans, game by game.
"use strict";
(() => {
  const { el } = vrbench, { fixed, tag, table, scoreCells } = vrbench.questions;

  vrbench.panel({
    id: "puzzle-scores", page: "Questions", title: "Puzzle plans by game",
    note: "The share of answered puzzles that each model's plan solved, in percent.",
    async render(element) {
      const models = await vrbench.load("puzzle-scores");
      const row = (label, figures, kind) => el("tr", { class: kind }, el("th", {}, label),
        scoreCells(figures.map((each) => each?.sr), (share) => fixed(share && 100 * share), 1));
      const games = [...new Set(models.flatMap((model) => Object.keys(model.by_game)))];
      element.append(table(["Game", ...models.map(({ name, overall }) => [name, overall.answered < overall.questions && tag("partial")])], [
        games.map((game) => row(game, models.map((model) => model.by_game[game]))),
        row("All", models.map((model) => model.overall), "q-total")], { kind: "q-matrix" }));
    },
  });
})();

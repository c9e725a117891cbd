// The scores of puzzle plans, game by game.
"use strict";
(() => {
  const { standings } = vrbench.questions;

  vrbench.panel({
    id: "puzzle-scores", page: "Questions", title: "Puzzle plans by game",
    note: "The share of answered puzzles that each model's plan solved, in percent. Models are ranked only with those that answered the same levels. "
      + "An import does not name its levels, so it is ranked with none.",
    async render(element) {
      const board = await vrbench.load("puzzle-scores");
      const games = [...new Set(board.models.flatMap((model) => Object.keys(model.by_game)))];
      element.append(standings(board, {
        nouns: ["level", "game"], ordered: true, answered: ({ overall }) => [overall.answered ?? 0, overall.questions ?? 0],
        columns: [["All", (model) => model.overall.sr], ...games.map((game) => [game, (model) => model.by_game[game]?.sr])],
      }));
    },
  });
})();

// PhysVista's scores, stage by stage.
"use strict";
vrbench.panel({
  id: "physvista", page: "PhysVista", title: "Scores by stage: our own reading",
  note: "PhysVista has released no scorer. Answers are parsed by vrbench's own rules, so these figures do not reproduce the paper's. "
    + "A stage's mean covers its accuracy tasks only. Unparsed answers are wrong, but are left out of the correlations.",
  async render(element) {
    const { el } = vrbench, { fixed, table, scoreCells, tag, importTag, sectionRow, standings } = vrbench.questions;
    const board = await vrbench.load("physvista"), models = board.models.toSorted((a, b) => a.cohort - b.cohort);
    const MEASURES = {
      accuracy: { accuracy: "accuracy, %" }, micro_f1: { micro_f1: "micro-F1, %" },
      correlation: { srcc: "SRCC", plcc: "PLCC", coverage: "coverage, %" },
    };
    const stages = [...new Set(models.flatMap((model) => model.stages.map((each) => each.stage)))];
    const ofStage = (model, stage) => model.stages.find((each) => each.stage === stage);

    // A stage's mean is on the same questions only if every task that it averages is.
    const setsOf = (model, belongs) => model.tasks.filter((each) => belongs(each) && each.answered).map((each) => model.sets[each.task]).sort().join();

    function row(label, measure, figures, name, belongs, kind) {
      const format = measure.endsWith("%") ? (share) => fixed(share && 100 * share) : (value) => fixed(value, 3);
      const cells = scoreCells(figures.map((each) => each?.[name]), format, 1, models.map((model) => setsOf(model, belongs)));
      figures.forEach((each, index) => each?.answered < each?.questions && cells[index].prepend(tag(`${each.answered}/${each.questions}`, "Partial: answered so far"), " "));
      return el("tr", { class: kind }, el("th", {}, label, el("small", { class: "muted" }, ` ${measure}`)), cells);
    }

    function stageRows(stage) {
      const tasks = new Map(models.flatMap((model) => model.tasks).filter((each) => each.stage === stage).map((each) => [each.task, each.metric]));
      const means = models.map((model) => ofStage(model, stage));
      return [
        sectionRow(models.length + 1, stage),
        [...tasks].map(([task, metric]) => Object.entries(MEASURES[metric]).map(([name, measure]) =>
          row(task, measure, models.map((model) => model.tasks.find((each) => each.task === task)), name, (each) => each.task === task))),
        row("Mean", "accuracy, %", means, "accuracy", (each) => each.stage === stage && each.metric === "accuracy", "q-mean"),
        el("tr", { class: "muted" }, el("th", {}, "Unparsed", el("small", {}, " of answers, %")),
          means.map((each) => el("td", { class: "number" }, fixed(each?.unparsed_share && 100 * each.unparsed_share)))),
      ];
    }

    const sum = (model, name) => model.stages.reduce((total, each) => total + each[name], 0);
    element.append(
      standings(board, { nouns: ["question", "task"], answered: (model) => [sum(model, "answered"), sum(model, "questions")],
        columns: stages.map((stage) => [`${stage}, %`, (model) => ofStage(model, stage)?.accuracy]) }),
      el("h3", {}, "By task"),
      el("p", { class: "note" }, board.cohorts.length > 1 ? "A figure in grey italics is on other questions than the first of its row, and is not compared." : ""),
      table(["Task", ...models.map((model) => el("div", {}, el("b", {}, model.name), importTag(model)))], stages.map(stageRows),
        { kind: `q-matrix q-tasks${models.length > 7 ? " q-dense" : ""}` }));
  },
});

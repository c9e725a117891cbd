// PhysVista's scores, stage by stage.
"use strict";
vrbench.panel({
  id: "physvista", page: "PhysVista", title: "Scores by stage: our own reading",
  note: "PhysVista has released no scorer. Answers are parsed by vrbench's own rules, so these figures do not reproduce the paper's. "
    + "A stage's mean covers its accuracy tasks only. Unparsed answers are wrong, but are left out of the correlations.",
  async render(element) {
    const { el, escape } = vrbench, { fixed, table, scoreCells, tag } = vrbench.questions;
    const models = await vrbench.load("physvista");
    const MEASURES = {
      accuracy: { accuracy: "accuracy, %" }, micro_f1: { micro_f1: "micro-F1, %" },
      correlation: { srcc: "SRCC", plcc: "PLCC", coverage: "coverage, %" },
    };
    const stages = [...new Set(models.flatMap((model) => model.stages.map((each) => each.stage)))];
    const ofStage = (model, stage) => model.stages.find((each) => each.stage === stage);

    function row(label, measure, figures, name, kind) {
      const format = measure.endsWith("%") ? (share) => fixed(share && 100 * share) : (value) => fixed(value, 3);
      const cells = scoreCells(figures.map((each) => each?.[name]), format, 1);
      figures.forEach((each, index) => each?.answered < each?.questions && cells[index].prepend(tag(`${each.answered}/${each.questions}`, "Partial: answered so far"), " "));
      return el("tr", { class: kind }, el("th", {}, label), el("td", { class: "muted" }, measure), cells);
    }

    function stageRows(stage) {
      const tasks = new Map(models.flatMap((model) => model.tasks).filter((each) => each.stage === stage).map((each) => [each.task, each.metric]));
      const means = models.map((model) => ofStage(model, stage));
      return [
        el("tr", { class: "q-section" }, el("th", { colspan: models.length + 2 }, stage)),
        [...tasks].map(([task, metric]) => Object.entries(MEASURES[metric]).map(([name, measure]) =>
          row(task, measure, models.map((model) => model.tasks.find((each) => each.task === task)), name))),
        row("Mean", "accuracy, %", means, "accuracy", "q-mean"),
        el("tr", { class: "muted" }, el("th", {}, "Unparsed"), el("td", {}, "of answers, %"),
          means.map((each) => el("td", { class: "number" }, fixed(each?.unparsed_share && 100 * each.unparsed_share)))),
      ];
    }

    const chart = el("div");
    element.append(chart, table(["Task", "Measure", ...models.map((model) => model.name)], stages.map(stageRows), { textColumns: 2, kind: "q-matrix" }));
    await vrbench.plot(chart, models.map((model) => ({
      type: "bar", name: escape(model.name) + (model.stages.some((each) => each.answered < each.questions) ? " (partial)" : ""),
      x: stages.map(escape), y: stages.map((stage) => ofStage(model, stage)?.accuracy ?? null), marker: { color: vrbench.colour(model.name) },
    })), { height: 320, showlegend: true, bargap: 0.45, yaxis: { title: { text: "Mean accuracy" }, range: [0, 1], tickformat: ".0%" } });
  },
});

// Reasons to read VLADBench's scores with care.
"use strict";
(() => {
  const { el } = vrbench, { words, fixed, signed, number, tag, mean, table, paged } = vrbench.questions;
  const { READINGS, totalOf, byTotal, scoresOn, nameCell, cohortsOf, cohortTitle } = vrbench.vladbench;
  const page = "VLADBench caveats", HIGH_MEAN = 75, CLOSE_POINTS = 5;
  const CAVEATS = {
    "Boxes have no stated unit": "The prompts never say whether to answer in pixels. A model that uses a 0–1000 grid misses most boxes, in three tasks that make 11.9% of TOTAL. A digit in a JSON key, as in box_2d, joins the first coordinate and spoils it under every reading.",
    "One answer often wins": "Yes to no is 172:2 in Vehicle Cutin, 176:8 in VRU Cross, 7:190 in Obstruction Recognition, 94:18 in Risk Prediction and 394:153 in Key Obsturction Detection. Just 14 judgments carry 40% of Spatial Temporal Reasoning.",
    "Some questions are faulty": "Vehicle Cutin asks about crossing the road. Many clips of the two behaviour tasks are out of time order, and go to the model that way. Long Short Parking offers one option twice. VRU Recognition asks for two names with no space, and expects one.",
    "Some references can't be met": "Seven Traffic Light references (nine by another count) are missing from their options. Weather and Light labels are open to dispute, and the behaviour tasks accept a single phrase. A prompt's country is at times a dataset's name.",
    "The scorer needed a repair": "The paper's scorer lacks a parenthesis and does not run as released. These scores follow the repaired form, quirks included. The paper also moved references onto the grid for some models, so its table can't be compared with this one.",
    "Small gaps mean little": "With one run for each model, under about 2 points may be chance. In the published runs some models could not stop reasoning, and the hosts of open-weight models varied.",
    "The data is not yours to share": "The annotations name no licence, and frames stay under the terms of their source datasets. The Questions page quotes the one and shows the other, so check before you publish this report.",
  };

  // The tasks that the caveats name.
  const PROBLEMS = {
    "box units": ["VRU_Recognition", "Vehicle_Recognition", "Obstruction_Recognition"],
    "lopsided": ["Vehicle_Cutin", "VRU_Cross", "Obstruction_Recognition", "Risk_Prediction", "Key_Obsturction_Detection"],
    "few judgments": ["Spatial_Temporal_Reasoning"],
    "faulty questions": ["Vehicle_Cutin", "Vehicle_Bahavior", "VRU_Bahavior", "Long_Short_Parking", "VRU_Recognition"],
    "doubtful references": ["Traffic_Light", "Weather", "Light", "Vehicle_Bahavior", "VRU_Bahavior"],
  };
  const problemsOf = (task) => Object.keys(PROBLEMS).filter((label) => PROBLEMS[label].includes(task.name));

  vrbench.panel({
    id: "vladbench-caveats", page, title: "Known problems", note: "These concern the published dataset. vrbench corrects none of them, so that its scores stay comparable.",
    async render(element) {
      element.append(el("div", { class: "q-cards" }, Object.entries(CAVEATS).map(([title, body]) => el("div", {}, el("h3", {}, title), el("p", {}, body)))));
    },
  });

  vrbench.panel({
    id: "vladbench-readings", page, title: "TOTAL under each box reading", note: "The leaderboard uses the first. In brackets is the place among models on the same questions.",
    async render(element) {
      const board = await vrbench.load("vladbench"), models = board.models.filter((model) => !model.partial);
      const rivals = (model) => models.filter((rival) => rival.ranked && rival.cohort === model.cohort);
      const place = (model, reading) => model.ranked && rivals(model).length > 1 && totalOf(model, reading) != null && el("span", { class: "muted" },
        ` (${1 + rivals(model).filter((rival) => totalOf(rival, reading) - totalOf(model, reading) > 1e-9).length})`);
      const row = (model) => el("tr", {}, nameCell(model), el("td", { class: "muted" }, model.box_convention ?? "undeclared"),
        Object.keys(READINGS).map((reading) => number([fixed(totalOf(model, reading), 2), place(model, reading)])));
      const sets = cohortsOf(models);
      element.append(...sets.flatMap(([cohort, members]) => [
        sets.length > 1 ? el("h3", {}, cohortTitle(board, cohort)) : "",
        table(["Model", "Its boxes", ...Object.values(READINGS)], members.map(row), { textColumns: 2, kind: "q-compact" })]));
    },
  });

  vrbench.panel({
    id: "vladbench-saturation", page, title: "Tasks that are flawed, or no longer separate models",
    note: `A task counts as saturated if the featured models average ${HIGH_MEAN} or more, or if two or more all lie within ${CLOSE_POINTS} points. Only models on the largest set of questions count.`,
    async render(element) {
      const { models, tasks } = await vrbench.load("vladbench");
      const featured = byTotal(models.filter((model) => model.featured));
      const alike = ({ name }) => featured.filter((model) => model.sets[name] === featured.find((each) => name in each.sets)?.sets[name]);
      const rows = tasks.map((task) => [task, scoresOn(alike(task), task)]).filter(([, scores]) => scores.length)
        .sort((a, b) => mean(b[1]) - mean(a[1])).map(([task, scores]) => {
          const low = Math.min(...scores), high = Math.max(...scores);
          return el("tr", {}, el("th", {}, words(task.name)), el("td", {}, problemsOf(task).map((label) => tag(label))),
            el("td", {}, mean(scores) >= HIGH_MEAN && tag("high mean"), scores.length > 1 && high - low <= CLOSE_POINTS && tag("all close")),
            [mean(scores), low, high].map((score) => number(fixed(score))),
            el("td", { class: "q-bar" }, el("i", { style: { marginLeft: `${low}%`, width: `${high - low}%` } })));
        });
      element.append(table(["Task", "Known problems", "Saturated", "Mean", "Lowest", "Highest", "Range, on 0–100"], rows, { textColumns: 3, kind: "q-matrix" }));
    },
  });

  vrbench.panel({
    id: "vladbench-reworded", page, title: "Asked in other words",
    note: "Runs with reworded prompts, beside the same model's score on the dataset's own. They count in no other figure.",
    async render(element) {
      const { reworded } = await vrbench.load("vladbench");
      const change = ([old, now]) => el("div", {}, el("del", { class: "muted" }, old), " → ", now);
      element.append(table(["Model", "Task", "Wording", "As published", "Reworded", "Change"], reworded.map(({ name, task, phrases, before, after }) =>
        el("tr", {}, el("th", {}, name), el("td", {}, words(task)), el("td", {}, Object.entries(phrases).map(change)),
          number(fixed(before)), number(fixed(after)), number(signed(before == null ? null : after - before, 1)))), { textColumns: 3 }));
    },
  });

  vrbench.panel({
    id: "vladbench-references", page, title: "Accuracy by reference answer",
    note: "The mean credit of the models in your runs, with boxes read as pixels. A reference that none of them ever matched may be wrong, or out of reach.",
    async render(element) {
      const { tasks } = (await vrbench.load("questions")).vladbench, holder = el("div");
      const all = tasks.flatMap((task) => task.references.map((row) => ({ ...row, task: task.name })));
      const unmatched = all.filter((row) => row.unmatched).sort((a, b) => b.questions - a.questions);
      const draw = (task) => holder.replaceChildren(paged(task ? all.filter((row) => row.task === task) : unmatched, (some) =>
        table(["Task", "Reference", "Questions", "Accuracy", ""], some.map((row) => el("tr", {},
          el("td", {}, words(row.task)), el("td", {}, row.reference, row.unmatched && tag("no model matched")), number(row.questions),
          number(vrbench.percent(row.accuracy)), el("td", { class: "q-bar" }, el("i", { style: { width: `${100 * row.accuracy}%` } })))), { textColumns: 2, kind: "q-compact" }), 12));
      element.append(el("div", { class: "controls" }, vrbench.select("References",
        [["", `No model matched (${unmatched.length})`], ...tasks.map((task) => [task.name, words(task.name)])], draw)), holder);
      draw("");
    },
  });
})();

// VLADBench's standings: the leaderboard, the score matrix, the wheel and the distributions.
"use strict";
(() => {
  const { el, escape } = vrbench, { words, fixed, number, tag, mean, table, scoreCells } = vrbench.questions;
  const { setting, dollars, pricedTag, costCell, importTag, dot, sectionRow } = vrbench.questions;
  const page = "VLADBench";
  const READINGS = { pixels: "Boxes as pixels", grid: "Boxes on each model's grid", none: "Without box tasks" };
  const totalOf = (model, reading = "pixels") => model.readings[reading].total;
  const byTotal = (models) => models.toSorted((a, b) => a.cohort - b.cohort || (totalOf(b) ?? -1) - (totalOf(a) ?? -1));
  const scored = (models) => models.filter((model) => Object.keys(model.counts).length);
  const scoresOn = (models, task) => models.map((model) => model.readings.pixels.tasks[task.name]).filter((score) => score != null);
  const groupsOf = (tasks) => Map.groupBy(tasks, (task) => task.group);
  const readingSwitch = (onChange) => setting("Box reading", "boxes", Object.entries(READINGS), onChange);
  const isNarrow = (element) => element.clientWidth < 700;

  // A cohort is the models that were scored on the same questions.
  const cohortsOf = (models) => [...Map.groupBy(byTotal(models), (model) => model.cohort)];
  function cohortTitle(board, cohort) {
    const { questions, tasks } = board.cohorts[cohort], model = board.models.find((each) => each.cohort === cohort);
    const size = `${vrbench.count(questions, "question")}${model.partial ? ` of ${vrbench.count(tasks, "task")}` : ""}`;
    const twins = board.cohorts.filter((each) => each.questions === questions).length > 1;
    return `${model.published_size && !model.partial ? `The published ${size}` : size}${twins ? `, as put to ${model.name}` : ""}`;
  }
  const cohortSwitch = (board, models, onChange) => setting("Questions", "questions", cohortsOf(models).map(([cohort]) => [cohort, cohortTitle(board, cohort)]), onChange);

  const tagsOf = (model) => [
    importTag(model), model.partial && tag("partial"), !model.featured && tag("not featured", model.not_featured_reason),
    !model.published_size && tag("other questions", "Its question counts are not the published ones, so it can't be compared with published scores."),
  ];
  const nameCell = (model) => el("th", { class: "q-name" }, dot(model), model.name, tagsOf(model));
  vrbench.vladbench = { READINGS, totalOf, byTotal, scoresOn, readingSwitch, isNarrow, cohortsOf, cohortTitle, cohortSwitch, nameCell };

  function latencyBox({ p25, p50, p75, p95 }, longest) {
    if ([p25, p50, p75, p95].some((seconds) => seconds == null)) return el("td", { class: "number" }, "–");
    const span = (kind, from, to) => el("i", { class: kind, style: { left: `${100 * from / longest}%`, width: `${100 * (to - from) / longest}%` } });
    return number([el("span", { class: "q-latency" }, span("q-whisker", p75, p95), span("q-box", p25, p75), span("q-median", p50, p50)),
      `${fixed(p50, 2)} / ${fixed(p95, 2)}`], { title: `p25 ${p25} s, median ${p50} s, p75 ${p75} s, p95 ${p95} s` });
  }

  vrbench.panel({
    id: "vladbench-leaderboard", page, title: "Leaderboard",
    note: "TOTAL is the mean of the task scores, weighted by questions, with boxes read as pixels. A gap under about 2 points may be noise. "
      + "Models are ranked only with those that answered the same questions. An hour of video is 720p at 1 fps in clips of 8 frames.",
    async render(element) {
      const board = await vrbench.load("vladbench"), { models, tasks } = board, featured = models.filter((model) => model.ranked);
      const longest = Math.max(1e-9, ...featured.map((model) => model.latency.p95 ?? 0));
      for (const [cohort, ranked] of cohortsOf(featured)) {
        element.append(el("h3", {}, cohortTitle(board, cohort)), table(["#", "Model", "TOTAL", "Task wins", "Run", "Per frame", "Output per query", "Per video hour", "Latency, median / p95 s"],
          ranked.map((model) => el("tr", {},
            el("td", { class: "muted" }, ranked.length < 2 ? "–" : 1 + ranked.filter((rival) => totalOf(rival) - totalOf(model) > 1e-9).length), nameCell(model),
            number(el("strong", {}, fixed(totalOf(model), 2))), number(model.wins ?? "–"), costCell(model),
            ["input_cost_per_frame_usd", "output_cost_per_query_usd", "cost_per_video_hour_usd"].map((name) => number(dollars(model.video?.[name]))),
            latencyBox(model.latency, longest))), { textColumns: 2 }));
      }
      const notes = models.flatMap((model) => [
        model.partial && `${model.name} is not ranked: a partial run, with ${Object.keys(model.counts).length} of ${tasks.length} tasks fully scored.`,
        !model.featured && `${model.name} is not featured${model.not_featured_reason ? `: ${model.not_featured_reason}` : "."}`,
        pricedTag(model) && `${model.name}: its costs are its tokens at the prices that were given, and not a bill.`,
        model.truncated && `${model.name}: ${vrbench.count(model.truncated, "answer")} cut off at the token limit, and scored as returned.`,
      ]);
      element.append(el("ul", { class: "q-notes" }, notes.filter(Boolean).map((note) => el("li", {}, note))));
    },
  });

  // The paper's Table 10. Each column has scores by task and by group, and a total.
  function matrix(allTasks, headings, columns) {
    const row = (label, pick, covered, kind) => el("tr", { class: kind }, el("th", {}, label),
      scoreCells(columns.map(pick), (score) => fixed(score), 100, columns.map(({ sets, tasks }) => covered.map(({ name }) => name in tasks && sets?.[name]).join())));
    const tasks = allTasks.filter((task) => columns.some((scores) => task.name in scores.tasks));
    return table(["Task", ...headings], [
      [...groupsOf(tasks)].map(([group, members]) => [
        sectionRow(columns.length + 1, words(group), el("span", { class: "muted" }, ` · ${words(members[0].category)}`)),
        members.map((task) => row(words(task.name), (scores) => scores.tasks[task.name], [task])),
        row("MEAN", (scores) => scores.groups[group], members, "q-mean")]),
      row("TOTAL", (scores) => scores.total, tasks, "q-total")], { kind: `q-matrix${columns.length > 7 ? " q-dense" : ""}` });
  }

  vrbench.panel({
    id: "vladbench-matrix", page, title: "Scores by task",
    note: "Laid out as the paper's Table 10, with models by lab and size and the best of each row underlined. "
      + "A figure in grey italics is on other questions than the first of its row, and is not compared. Trajectory has no references and is not scored.",
    async render(element) {
      const board = await vrbench.load("vladbench"), models = scored(board.models).sort((a, b) => a.cohort - b.cohort), holder = el("div");
      const heading = (model) => el("div", {}, el("b", {}, model.name), el("small", {}, [model.lab, model.parameters].filter(Boolean).join(" · ")), tagsOf(model));
      const draw = (reading) => holder.replaceChildren(matrix(board.tasks, models.map(heading), models.map((model) => ({ ...model.readings[reading], sets: model.sets }))));
      const reading = readingSwitch(draw);
      element.append(el("div", { class: "controls" }, reading), holder);
      draw(reading.chosen);
    },
  });

  vrbench.panel({
    id: "vladbench-tables", page, title: "Scores from elsewhere",
    note: "These were made under other rules, so they are not ranked with the rest: the paper, for one, moved box references onto the grid for some models. "
      + "MEAN and TOTAL are recomputed from the tasks.",
    async render(element) {
      const board = await vrbench.load("vladbench");
      for (const { title, models } of board.tables) {
        element.append(el("h3", {}, title), matrix(board.tasks, models.map((model) => el("div", {}, el("b", {}, model.name))), models));
      }
    },
  });

  vrbench.panel({
    id: "vladbench-wheel", page, title: "Strengths and gaps",
    note: "The best five models are shown at first. Click a name in the legend to add or remove it.",
    async render(element) {
      const board = await vrbench.load("vladbench"), chart = el("div"), key = el("ol", { class: "q-spokes" });
      const view = setting("View", "view", [["groups", "Radar by group"], ["tasks", "Wheel by task"]], draw), cohort = cohortSwitch(board, scored(board.models), draw);
      function draw() {
        const part = view.chosen, models = byTotal(board.models.filter((model) => model.cohort === cohort.chosen)), narrow = isNarrow(element);
        const names = (part === "groups" ? [...groupsOf(board.tasks).keys()] : board.tasks.map((task) => task.name));
        const round = [...names, names[0]], wedge = (index) => ({ width: 0.8 / models.length, offset: 0.8 * (index / models.length - 0.5) });
        // A phone has no room for names round the rim, so they are numbered, and listed below.
        key.replaceChildren(...(narrow ? names : []).map((name) => el("li", {}, words(name))));
        return vrbench.plot(chart, models.map((model, index) => ({
          name: escape(model.name), visible: index < 5 || "legendonly", marker: { color: vrbench.colour(model.name) }, text: round.map(words),
          r: (part === "groups" ? round : names).map((name) => model.readings.pixels[part][name] ?? null),
          theta: round.map((name) => (narrow ? String(names.indexOf(name) + 1) : words(name))),
          hovertemplate: "%{text}: %{r:.1f}", ...(part === "groups" ? { type: "scatterpolar", mode: "lines+markers" } : { type: "barpolar", ...wedge(index) }),
        })), {
          height: narrow ? 400 + 20 * models.length : 560, showlegend: true, margin: narrow ? { l: 24, r: 24, t: 30, b: 30 + 20 * models.length } : { l: 150, r: 150, t: 50, b: 50 },
          legend: narrow ? { x: 0, y: -0.08, yanchor: "top", maxheight: 20 * models.length + 20 } : { x: 1.05, y: 0.5 },
          polar: { bgcolor: "rgba(0,0,0,0)", barmode: "overlay", hole: part === "groups" ? 0 : 0.15,
            radialaxis: { range: [0, 100], gridcolor: "#e4e1d9", showline: false, tickangle: 90, angle: 90, tickfont: { size: 10 } },
            angularaxis: { type: "category", direction: "clockwise", gridcolor: "#e4e1d9", linecolor: "#c9c6bd", tickfont: { size: 12 } } },
        });
      }
      element.append(el("div", { class: "controls" }, view, cohort), chart, key);
      await draw();
    },
  });

  function summary(scores) {
    const sorted = scores.toSorted((a, b) => a - b), middle = (sorted.length - 1) / 2, centre = mean(scores);
    const squares = mean(scores.map((score) => (score - centre) ** 2));
    return !scores.length ? [null, null, null] : [(sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2, centre,
      scores.length > 1 ? Math.sqrt(squares * scores.length / (scores.length - 1)) : null];
  }

  vrbench.panel({
    id: "vladbench-distributions", page, title: "How scores spread",
    note: "Each dot is one model. Your runs, each imported source and each set of questions are kept apart. A change is in the mean, from the first of them, on the same questions. "
      + "A change from scores made elsewhere is partly one of rules.",
    async render(element) {
      const board = await vrbench.load("vladbench");
      const cohorts = [
        ...board.tables.map(({ title, models }) => [title, models.map((model) => ({ name: model.name, readings: { pixels: model } }))]),
        ...Map.groupBy(scored(board.models).toSorted((a, b) => b.imported - a.imported), (model) =>
          `${model.imported ? model.source : "Your runs"}${cohortsOf(scored(board.models)).length > 1 ? `: ${cohortTitle(board, model.cohort)}` : ""}`)];
      // A table names no questions, and is taken to be on the published ones.
      const isPublished = (model, task) => !model.sets || model.counts[task.name] === task.questions;
      const areAlike = (a, b, task) => (a.sets && b.sets ? a.sets[task.name] === b.sets[task.name] : isPublished(a, task) && isPublished(b, task));
      const models = cohorts.flatMap(([, members]) => members);
      const tasks = board.tasks.filter((task) => scoresOn(models, task).length), chart = el("div");
      const headings = cohorts.flatMap(([name], index) => [[el("small", {}, name), "Median"], "Mean", "SD", ...(index ? ["Change"] : [])]);
      const tint = (index) => vrbench.PALETTE[index % vrbench.PALETTE.length];
      const legend = el("ul", { class: "q-legend" }, cohorts.map(([name], index) => el("li", {}, el("span", { class: "q-dot", style: { background: tint(index) } }), name)));
      element.append(legend, chart, el("details", {}, el("summary", {}, "The figures"), table(["Task", ...headings], tasks.map((task) => {
        const figures = cohorts.map(([, members]) => summary(scoresOn(members, task))), first = figures[0][1];
        return el("tr", {}, el("th", {}, words(task.name)), figures.map((each, index) =>
          [...each, ...(index ? [each[1] == null || first == null || !areAlike(cohorts[0][1][0], cohorts[index][1][0], task) ? null : each[1] - first] : [])].map((value) => number(fixed(value)))));
      }), { kind: "q-matrix" })));
      await vrbench.plot(chart, cohorts.map(([name, members], index) => {
        const points = tasks.flatMap((task) => members.filter((model) => task.name in model.readings.pixels.tasks).map((model) => [task, model]));
        return {
          type: "box", orientation: "h", name: escape(name), boxpoints: "all", pointpos: 0, jitter: 0.4, line: { width: 1 }, marker: { size: 4, color: tint(index) }, hoveron: "points",
          y: points.map(([task]) => words(task.name)), x: points.map(([task, model]) => model.readings.pixels.tasks[task.name]),
          text: points.map(([, model]) => escape(model.name)), hovertemplate: "%{text}: %{x:.1f}<extra></extra>",
        };
      }), { height: 80 + tasks.length * (14 + 8 * cohorts.length), boxmode: "group", showlegend: false, margin: { l: 8, r: 8, t: 24, b: 48 },
        xaxis: { title: { text: "Task score" }, range: [-2, 102] },
        yaxis: { showgrid: true, tickson: "boundaries", dtick: 1, tickfont: { size: isNarrow(element) ? 10 : 13 }, categoryarray: tasks.map((task) => words(task.name)).reverse() } });
    },
  });
})();

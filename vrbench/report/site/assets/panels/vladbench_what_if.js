// VLADBench scored again without chosen questions. The twin of add_up and mark_pairs in questions/vladbench/marks.py.
"use strict";
(() => {
  const { el } = vrbench, { words, fixed, signed, text, number, mean, table, field, paged } = vrbench.questions;
  const { byTotal, readingSwitch, nameCell } = vrbench.vladbench;
  const bySample = (questions) => [...Map.groupBy(questions, (question) => `${question.detail.sample_index}`).values()];
  const askedOf = (questions, column) => questions.filter((question) => question.cells[column]);

  // A sample's second half repeats its first with hints, so a question goes with the one half a sample away.
  function remaining(task, questions, dropped) {
    return bySample(questions).flatMap((sample) => sample.filter((question, index) =>
      !dropped.has(question) && !(task.paired && dropped.has(sample[(index + sample.length / 2) % sample.length]))));
  }

  function pairsWon(cells) {
    const credits = cells.filter((cell) => !cell.detail.unpaired).map((cell) => cell.credit), half = Math.floor(credits.length / 2);
    return credits.slice(0, half).filter((plain, index) => credits[half + index] > plain || (plain === 1 && credits[half + index] === 1)).length;
  }

  // Null where the scorer defines no score: nothing is left, or no box or judgment is.
  function taskScore(task, questions, column, reading) {
    const marks = questions.map(({ cells }) => ({ credit: cells[column].credit, ...cells[column].detail, ...(reading === "grid" && cells[column].detail.grid) }));
    const others = marks.map((mark) => mark.other).filter((other) => other != null);
    if (!marks.length || (["grounding", "judge"].includes(task.family) && !others.length)) return null;
    const won = () => bySample(questions).reduce((sum, sample) => sum + pairsWon(sample.map(({ cells }) => cells[column])), 0);
    const other = task.paired ? 2 * won() / marks.length : mean(others);
    const accuracy = mean(marks.filter((mark) => mark.kind !== "judgment").map((mark) => mark.credit));
    return 100 * (other * task.weights.other + accuracy * task.weights.accuracy + mean(marks.map((mark) => mark.instruction)) * task.weights.instruction);
  }

  function weighted(rows) {
    const kept = rows.filter((row) => row.score != null), questions = kept.reduce((sum, row) => sum + row.count, 0);
    return questions ? kept.reduce((sum, row) => sum + row.score * row.count, 0) / questions : null;
  }

  vrbench.panel({
    id: "vladbench-what-if", page: "VLADBench caveats", title: "What if some questions were dropped?",
    note: "Tick questions, and your runs are scored again without them. A paired question takes its partner with it. "
      + "A task left with no box or no judgment has no score, and leaves TOTAL. Nothing is saved.",
    async render(element) {
      const board = await vrbench.load("vladbench"), grids = (await vrbench.load("questions")).vladbench;
      const models = byTotal(board.models.filter((model) => !model.imported && Object.keys(model.counts).length));
      const tasks = grids.tasks.map((grid) => ({ ...grid, ...board.tasks.find((task) => task.name === grid.name), rows: null }));
      const dropped = new Set(), result = el("div", { class: "q-what-if" }), list = el("div");
      const readings = readingSwitch((value) => { reading = value; drawResult(); });
      let task = tasks[0], reading = readings.chosen, search = "";
      const open = async (each) => (each.rows ??= await vrbench.load(each.file));
      const matching = () => task.rows.filter((row) => `${row.prompt}\n${row.group}`.toLowerCase().includes(search));

      function rescored(model) {
        const column = grids.models.indexOf(model.name), scores = model.readings[reading].tasks;
        return tasks.filter((each) => each.name in scores).map((each) => {
          const before = { score: scores[each.name], count: model.counts[each.name] };
          if (!each.rows?.some((row) => dropped.has(row))) return { each, before, after: before };
          const kept = remaining(each, askedOf(each.rows, column), dropped);
          return { each, before, after: { score: taskScore(each, kept, column, reading), count: kept.length } };
        });
      }

      function drawResult() {
        const figures = (rows, name) => {
          const before = weighted(rows.map((row) => row.before)), after = weighted(rows.map((row) => row.after));
          const change = after == null ? null : after - before;
          return [number(fixed(before, 2)), number(el("strong", {}, fixed(after, 2)), { [`data-${name}`]: after }),
            number(signed(change, 2), { class: "number muted" })];
        };
        result.replaceChildren(table(["Model", "Dropped", words(task.name), "After", "Change", "TOTAL", "After", "Change"], models.map((model) => {
          const rows = rescored(model);
          return el("tr", { "data-model": model.name }, nameCell(model), number(rows.reduce((sum, row) => sum + row.before.count - row.after.count, 0)),
            figures(rows.filter((row) => row.each === task), "task"), figures(model.partial ? [] : rows, "total"));
        })));
      }

      async function draw() {
        const shown = task;
        await open(shown);
        if (shown !== task) return;
        const row = (question) => el("tr", {},
          el("td", {}, el("input", { type: "checkbox", "aria-label": `Drop ${question.id}`, checked: dropped.has(question),
            onchange: (event) => { dropped[event.target.checked ? "add" : "delete"](question); drawResult(); } })),
          el("td", {}, el("div", { class: "q-clip" }, question.prompt)), el("td", {}, text(question.reference)),
          number(fixed(mean(Object.values(question.cells).map((cell) => cell.credit).filter((credit) => credit != null)), 2)));
        list.replaceChildren(paged(matching(), (some) => table(["Drop", "Question", "Reference", "Mean credit"], some.map(row), { textColumns: 3 }), 10));
        drawResult();
      }

      async function dropUnmatched() {
        for (const each of tasks) {
          const unmatched = new Set(each.references.filter((row) => row.unmatched).map((row) => row.reference));
          for (const row of unmatched.size ? await open(each) : []) if (unmatched.has(row.group)) dropped.add(row);
        }
      }

      const button = (label, act) => el("button", { onclick: async () => { await act(); await draw(); } }, label);
      element.append(el("div", { class: "controls" }, readings,
        button("Drop every reference that no model matched", dropUnmatched), button("Restore all", () => dropped.clear())), result,
        el("h3", {}, "Choose questions"), el("div", { class: "controls" },
          vrbench.select("Task", tasks.map((each, index) => [index, words(each.name)]), (index) => { task = tasks[index]; draw(); }),
          field("Prompt or reference has", { type: "search", oninput: (event) => { search = event.target.value.toLowerCase(); draw(); } }),
          button("Drop all that match", async () => { await open(task); matching().forEach((row) => dropped.add(row)); })), list);
      await draw();
    },
  });
})();

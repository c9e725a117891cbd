// The explorer: every answer to every question.
"use strict";
(() => {
  const { el } = vrbench, { words, text, table, field, paged } = vrbench.questions;
  const PREVIEW_CHARACTERS = 400;

  // VLADBench's credits are sums of fractions, and can pass 1.
  const isFull = (credit) => credit > 1 - 1e-9;
  const creditsOf = (cells) => cells.map((cell) => cell.credit).filter((credit) => credit != null);
  const FILTERS = {
    "All questions": () => true,
    "Any short of full credit": (cells) => creditsOf(cells).some((credit) => !isFull(credit)),
    "No credit for any": (cells) => creditsOf(cells).length && !creditsOf(cells).some(Boolean),
    "Full credit for all": (cells) => creditsOf(cells).length && creditsOf(cells).every(isFull),
    "Models differ": (cells) => new Set(creditsOf(cells)).size > 1,
    "Off-format": (cells) => cells.some((cell) => cell.status === "unparsed"),
    "Not marked": (cells) => cells.some((cell) => cell.credit == null),
  };

  function tint(cell) {
    if (cell?.credit == null) return "q-unmarked";
    return `${cell.credit === 0 ? "q-wrong" : isFull(cell.credit) ? "q-right" : "q-part"}${cell.status === "unparsed" ? " q-off" : ""}`;
  }

  function verdict(cell) {
    if (cell?.credit == null) return !cell ? "not asked" : cell.answer == null ? "no answer" : "not marked";
    return `credit ${+cell.credit.toFixed(3)}${cell.status === "unparsed" ? " · off-format" : ""}`;
  }

  function picture(url, alt) {
    const image = el("img", { src: url, alt, referrerpolicy: "no-referrer" });
    image.onerror = () => image.replaceWith(`${alt} could not be loaded.`);
    return el("a", { href: url, target: "_blank", rel: "noreferrer" }, image);
  }

  // A remote frame is fetched only on a click, so the report opens with no network and tells no host that it was read.
  function gallery(frames, noun = "Frame") {
    const remote = frames.filter((frame) => frame.remote && URL.canParse(frame.remote));
    const holder = el("div", { class: `q-frames${frames.length > 1 ? " q-several" : ""}` });
    const draw = (fetching) => holder.replaceChildren(...frames.flatMap((frame, index) => {
      if (remote.includes(frame)) return fetching ? [picture(frame.remote, `${noun} ${index + 1}`)] : [];
      return [frame.local ? picture(frame.local, `${noun} ${index + 1}`) : el("p", { class: "notice" }, `Not found: ${frame.missing ?? frame.remote}`)];
    }));
    draw(false);
    if (remote.length) {
      const hosts = [...new Set(remote.map((frame) => new URL(frame.remote).host))].join(", ");
      holder.append(el("button", { onclick: () => draw(true) }, `Load ${vrbench.count(remote.length, "frame")} from ${hosts}`));
    }
    return holder;
  }

  function facts(detail) {
    const rounded = (_, value) => (typeof value === "number" ? +value.toFixed(3) : value);
    return el("dl", { class: "q-facts" }, Object.entries(detail).map(([name, value]) =>
      el("div", {}, el("dt", {}, words(name)), el("dd", {}, typeof value === "string" ? value : JSON.stringify(value, rounded, 1)))));
  }

  function openQuestion(dialog, question, columns) {
    const answer = ([column, name]) => {
      const cell = question.cells[column];
      return cell && el("article", { class: "q-answer" },
        el("header", { class: tint(cell) }, el("strong", {}, name), el("span", {}, verdict(cell))),
        el("div", { class: "q-said" },
          el("div", {}, el("pre", {}, cell.answer ?? ""), facts(cell.detail)),
          cell.frames && gallery(cell.frames), cell.picture && gallery([cell.picture], "Plan")));
    };
    dialog.replaceChildren(
      el("header", { class: "q-title" }, el("span", { class: "muted" }, question.id), el("button", { onclick: () => dialog.close() }, "Close")),
      el("div", { class: "q-open" },
        el("div", {}, gallery(question.frames), el("h3", {}, "Prompt"), el("pre", {}, question.prompt),
          el("h3", {}, "Reference"), el("pre", {}, text(question.reference)), facts(question.detail)),
        el("div", {}, columns.map(answer))));
    dialog.showModal();
  }

  vrbench.panel({
    id: "questions", page: "Questions", title: "Every answer",
    note: "Choose a row to read the full answers beside their frames.",
    async render(element) {
      const benchmarks = Object.values(await vrbench.load("questions"));
      const controls = el("div", { class: "controls" }), grid = el("div"), dialog = el("dialog", { class: "q-dialog" });
      const chosen = { filter: "All questions", search: "" };
      const choose = (name) => (value) => { chosen[name] = value; return draw(); };
      let draws = 0;

      async function draw() {
        const turn = ++draws, { benchmark, task, model, filter, search } = chosen;
        const questions = await vrbench.load(benchmark.tasks[task].file);
        if (turn !== draws) return;
        const columns = [...benchmark.models.entries()].filter(([column]) => model < 0 || column === model);
        const kept = questions.filter((question) => {
          const cells = columns.map(([column]) => question.cells[column]).filter(Boolean);
          const texts = [question.id, question.prompt, text(question.reference), ...cells.map((cell) => cell.answer ?? "")];
          return cells.length && FILTERS[filter](cells) && texts.some((each) => each.toLowerCase().includes(search));
        });
        const clipped = (content) => el("div", { class: "q-clip" }, content.slice(0, PREVIEW_CHARACTERS));
        const row = (question) => el("tr", { onclick: () => openQuestion(dialog, question, columns) },
          el("td", {}, el("button", { class: "q-link" }, clipped(question.detail.game ? question.id : question.prompt))),
          el("td", {}, clipped(text(question.reference))),
          columns.map(([column]) => {
            const cell = question.cells[column];
            return el("td", { class: tint(cell), title: verdict(cell) }, clipped(cell?.answer ?? verdict(cell)));
          }));
        const headings = ["Question", "Reference", ...columns.map(([, name]) => name)];
        grid.replaceChildren(paged(kept, (some) => table(headings, some.map(row), { textColumns: Infinity, kind: "q-grid" })));
      }

      function chooseBenchmark(index) {
        const benchmark = benchmarks[index];
        Object.assign(chosen, { benchmark, task: 0, model: -1 });
        controls.replaceChildren(
          vrbench.select("Benchmark", benchmarks.map((each, place) => [place, each.title]), chooseBenchmark, index),
          vrbench.select("Task", benchmark.tasks.map((task, place) => [place, words(task.name)]), choose("task")),
          vrbench.select("Model", [[-1, "All models"], ...benchmark.models.entries()], choose("model")),
          vrbench.select("Show", Object.keys(FILTERS), choose("filter"), chosen.filter),
          field("Search", { type: "search", value: chosen.search, oninput: (event) => choose("search")(event.target.value.toLowerCase()) }),
          benchmark.title.startsWith("VLADBench") ? el("span", { class: "q-key" }, "Tints read boxes as pixels.") : "");
        return draw();
      }

      const key = { "q-right": "full credit", "q-part": "some", "q-wrong": "none", "q-off": "off-format", "q-unmarked": "not marked" };
      element.append(controls, el("p", { class: "q-key" }, Object.entries(key).map(([kind, label]) => el("span", { class: kind }, label))), grid, dialog);
      await chooseBenchmark(0);
    },
  });
})();

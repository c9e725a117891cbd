// Every answer to every question. The address holds the whole view: `follow` draws what it says.
"use strict";
(() => {
  const { el, remember, address } = vrbench;
  const { words, text, table, field, cells: { read, verdict, notes, grade, tint, GRADES, FILTERS } } = vrbench.questions;
  const PAGE_ROWS = 25, PREVIEW_CHARACTERS = 400, MOST_COLUMNS_IN_WORDS = 4, UPRIGHT_CHARACTERS = 24;
  const SEARCH_PAUSE_MS = 350; // Safari allows a page 100 changes of address in 30 seconds.
  const clipped = (content) => el("div", { class: "q-clip" }, content.slice(0, PREVIEW_CHARACTERS));
  // Models of one family differ at the end of their names, so the middle goes.
  const shortened = (name) => (name.length > UPRIGHT_CHARACTERS ? `${name.slice(0, 7)}…${name.slice(8 - UPRIGHT_CHARACTERS)}` : name);
  const spaced = (reference) => (Array.isArray(reference) ? `[${reference.map(text).join(", ")}]` : text(reference));

  // What the address asks for. `lacking` lists what this report doesn't have.
  function choiceOf(benchmarks, settings) {
    const lacking = [];
    function pick(setting, items, nameOf, otherwise) {
      const name = settings.get(setting), found = items.find((each) => nameOf(each) === name);
      if (name && !found) lacking.push(`no ${setting} named ${name}`);
      return found ?? otherwise;
    }
    const [key, benchmark] = pick("benchmark", benchmarks, ([name]) => name, benchmarks[0]);
    const all = benchmark.models.map((name, column) => ({ name, column, ...benchmark.about[column] }));
    const task = pick("task", benchmark.tasks, (each) => each.name, benchmark.tasks[0]), model = pick("model", all, (each) => each.name);
    return {
      key, benchmark, task, model, lacking, models: model ? [model] : all, search: settings.get("search") ?? "",
      show: FILTERS.has(settings.get("show")) ? settings.get("show") : "", inPixels: settings.get("boxes") === "pixels",
    };
  }

  // Runs that worded a question differently have a row each, and the later ones are named id~2 and so on.
  function rowsOf(questions, { models, inPixels }) {
    const seen = new Map();
    return questions.map((question) => {
      const times = seen.set(question.id, (seen.get(question.id) ?? 0) + 1).get(question.id);
      const cells = models.map((model) => read(question.cells[model.column], model, inPixels));
      return { question, cells, name: times > 1 ? `${question.id}~${times}` : question.id };
    });
  }

  function matching(rows, { show, search }) {
    const [, isWanted] = FILTERS.get(show), sought = search.toLowerCase();
    return rows.filter(({ question, cells }) => {
      const asked = cells.filter(Boolean), said = asked.flatMap((cell) => [cell.answer, cell.verdict, cell.cause]);
      return asked.length && isWanted(asked) && [question.id, question.prompt, spaced(question.reference), ...said].some((each) => each?.toLowerCase().includes(sought));
    });
  }

  // With many models a cell has room only for a sign.
  function gridOf(rows, models, open) {
    const isDense = models.length > MOST_COLUMNS_IN_WORDS;
    function cellOf(cell, model) {
      const said = verdict(cell, model), title = [`${model.name}: ${said}.`, ...(cell ? notes(cell) : [])].join(" ");
      const preview = () => (cell?.verdict || !cell?.answer ? said : cell.answer);
      return el("td", { class: `q-cell ${tint(cell)}`, title, "aria-label": isDense && title, "data-column": model.column }, isDense ? grade(cell)[1] : clipped(preview()));
    }
    const row = ({ question, cells, name }) => el("tr", { onclick: ({ target }) => open(name, target.closest("td")?.dataset.column) },
      el("td", {}, el("button", { class: "q-link", "data-name": name }, clipped(question.detail.game ? question.id : question.prompt))),
      el("td", {}, clipped(spaced(question.reference))), models.map((model, place) => cellOf(cells[place], model)));
    const heading = ({ name }) => el("div", { class: "q-model", title: name, style: { borderColor: vrbench.colour(name) } }, isDense ? shortened(name) : name);
    return table(["Question", "Reference", ...models.map(heading)], rows.map(row), { textColumns: Infinity, kind: `q-grid${isDense ? " q-signs" : ""}` });
  }

  vrbench.panel({
    id: "questions", page: "Questions", title: "Every answer",
    note: "Choose a row to read the full answers beside their frames.",
    async render(element) {
      const benchmarks = Object.entries(await vrbench.load("questions"));
      const menus = el("div", { class: "q-menus" }), grid = el("div"), notice = el("p", { class: "notice", hidden: true }), range = el("output", { class: "muted" });
      const [previous, next] = [["Previous", -1], ["Next", 1]].map(([label, way]) => el("button", { onclick: () => change({ page: page + way + 1 }) }, label));
      const search = field("Search", { type: "search", oninput: onSearch }), searchBox = search.querySelector("input");
      let choice, kept, page, dialog, opened, latest = 0, typing, drawn = {};

      function change(changes, step) {
        remember(changes, step);
        return follow(address.settings());
      }
      function onSearch() {
        clearTimeout(typing);
        typing = setTimeout(() => element.isConnected && change({ search: searchBox.value, page: null }), SEARCH_PAUSE_MS);
      }
      // The address names the benchmark and task even where they are the first, so that it outlives a rebuild with more runs.
      const whereabouts = () => ({ benchmark: choice.key, task: choice.task.name });
      async function open(name, column) {
        if (dialog) return;
        remember(whereabouts());
        // A frame shares its history with the page around it, so there Back is left alone.
        await change({ open: name }, window === top && { opened: true });
        if (column) dialog?.reveal(column);
      }
      const onMove = (way) => change({ open: kept[kept.findIndex(({ name }) => name === opened) + way].name });
      const onClose = () => (history.state?.opened ? history.back() : change({ open: null }));

      function menusOf({ key, benchmark, task, model, show, inPixels }, hasBoxes) {
        const choose = (name, more) => (value) => change({ ...whereabouts(), [name]: value, page: null, ...more });
        return [
          vrbench.select("Benchmark", benchmarks.map(([name, each]) => [name, each.title]), choose("benchmark", { task: null, model: null }), key),
          vrbench.select("Task", benchmark.tasks.map(({ name }) => [name, words(name)]), choose("task"), task.name),
          vrbench.select("Model", [["", "All models"], ...benchmark.models], choose("model"), model?.name),
          vrbench.select("Show", [...FILTERS].map(([name, [label]]) => [name, label]), choose("show"), show),
          hasBoxes && vrbench.select("Read boxes", [["", "In each model's units"], ["pixels", "As pixels, as TOTAL does"]], choose("boxes"), inPixels ? "pixels" : ""),
        ].filter(Boolean);
      }

      // Redrawing what hasn't changed would take the focus, or shut an open menu.
      function redraw(part, key, draw) {
        if (drawn[part] !== JSON.stringify(key)) draw();
        drawn[part] = JSON.stringify(key);
      }

      async function follow(settings) {
        const turn = ++latest, wanted = choiceOf(benchmarks, settings), questions = await vrbench.load(wanted.task.file);
        if (turn !== latest || !element.isConnected) return;
        choice = wanted;
        const rows = rowsOf(questions, choice), view = [choice.task.file, choice.model?.name, choice.show, choice.inPixels];
        kept = matching(rows, choice);
        const name = settings.get("open"), row = rows.find((each) => each.name === name), left = row ? null : opened;
        const place = kept.findIndex((each) => each.name === (row?.name ?? left));
        const asked = place < 0 ? (parseInt(settings.get("page")) || 1) - 1 : Math.floor(place / PAGE_ROWS);
        page = Math.max(Math.min(asked, Math.ceil(kept.length / PAGE_ROWS) - 1), 0);
        opened = row?.name;
        remember({ page: page ? page + 1 : null, open: opened });

        const lacking = [...choice.lacking, ...(name && !row ? [`no question named ${name}`] : [])];
        Object.assign(notice, { hidden: !lacking.length, textContent: `This report has ${lacking.join(", and ")}.` });
        redraw("menus", view, () => menus.replaceChildren(...menusOf(choice, questions.some((question) => question.box))));
        redraw("search", choice.search, () => document.activeElement === searchBox || (searchBox.value = choice.search));
        const first = page * PAGE_ROWS, shown = kept.slice(first, first + PAGE_ROWS);
        redraw("grid", [view, choice.search, page], () => grid.replaceChildren(gridOf(shown, choice.models, open)));
        range.textContent = kept.length ? `${first + 1}–${first + shown.length} of ${kept.length}` : "Nothing matches.";
        [previous.disabled, next.disabled] = [!first, first + PAGE_ROWS >= kept.length];
        previous.hidden = next.hidden = kept.length <= PAGE_ROWS;

        if (row) {
          dialog ??= vrbench.questions.dialog(element, { onMove, onClose });
          return dialog.show(row.question, choice.models, row.cells, place, kept.length);
        }
        dialog?.remove();
        dialog = null;
        if (left) [...grid.querySelectorAll(".q-link")].find((link) => link.dataset.name === left)?.focus();
      }

      const key = [...GRADES.map(([kind, sign, meaning]) => [kind, `${sign} ${meaning}`]), ["q-off", "off-format"]];
      element.append(el("div", { class: "controls q-controls" }, menus, search), notice,
        el("p", { class: "q-key" }, key.map(([kind, label]) => el("span", { class: kind }, label))), grid, el("div", { class: "q-pager" }, range, previous, next));
      await follow(address.settings());
      return follow;
    },
  });
})();

// The pieces that all question pages share.
"use strict";
(() => {
  const { el } = vrbench;
  const PAGE_ROWS = 25;
  const words = (name) => name.replaceAll("_", " ");
  const fixed = (value, digits = 1) => (value == null ? "–" : value.toFixed(digits).replace(/^-(?=[0.]+$)/, ""));
  const signed = (value, digits) => `${+fixed(value, digits) > 0 ? "+" : ""}${fixed(value, digits)}`;
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const number = (content, attributes) => el("td", { class: "number", ...attributes }, content);
  const tag = (label, title) => el("span", { class: "q-tag", title }, label);
  const mean = (values) => values.reduce((sum, value) => sum + value, 0) / (values.length || 1);

  // The first `textColumns` headings are set left, and the others right, over numbers.
  const table = (headings, rows, { textColumns = 1, kind = "" } = {}) => el("div", { class: "scroll" },
    el("table", { class: kind },
      el("thead", {}, el("tr", {}, headings.map((heading, index) => el("th", { class: index >= textColumns && "number" }, heading)))),
      el("tbody", {}, rows)));

  // The cells of one figure, a model each. `sets` names the questions behind each value. Only those on the same
  // questions as the first are shaded, and the best of them is marked, unless all tie.
  function scoreCells(values, format, full, sets = []) {
    const first = sets[values.findIndex((value) => value != null)];
    const rivals = values.filter((value, index) => value != null && sets[index] === first), best = Math.max(...rivals);
    return values.map((value, index) => {
      if (value == null) return number(format(value));
      if (sets[index] !== first) return number(format(value), { class: "number q-apart", title: "On other questions, so not compared" });
      return number(format(value), {
        class: `number${best - Math.min(...rivals) > 1e-9 && best - value < 1e-9 ? " q-best" : ""}`,
        style: { background: `rgba(31, 95, 191, ${0.26 * Math.max(0, value / full) ** 3})` },
      });
    });
  }

  // A menu whose choice is kept in the address as `name`. `chosen` on the element is its value.
  function setting(label, name, options, onChange) {
    const values = options.map(([value]) => value), asked = vrbench.address.settings().get(name);
    const chosen = values.find((value) => String(value) === asked) ?? values[0];
    const menu = vrbench.select(label, options, (value) => {
      menu.chosen = value;
      vrbench.remember({ [name]: value === values[0] ? null : value });
      return onChange(value);
    }, chosen);
    return Object.assign(menu, { chosen, hidden: options.length < 2 });
  }

  const dollars = (usd) => (usd == null ? "–" : `$${usd.toLocaleString("en", usd >= 1 ? { minimumFractionDigits: 2, maximumFractionDigits: 2 } : { maximumSignificantDigits: 3 })}`);
  const pricedTag = (model) => model.cost_basis === "priced" && tag("priced", "Its tokens at the prices that were given. The host sent no bill.");
  const costCell = (model) => number([dollars(model.cost_usd), pricedTag(model),
    model.cost_usd != null && !model.cost_basis && tag("billed or priced", "The imported file does not say which.")]);
  const importTag = (model) => model.imported && tag("imported", model.source);
  const dot = (model) => el("span", { class: "q-dot", style: { background: vrbench.colour(model.name) } });
  const modelCell = (model, ...tags) => el("th", { class: "q-name" }, dot(model), model.name, importTag(model), tags);
  const sectionRow = (columns, ...title) => el("tr", { class: "q-section" }, el("th", { colspan: columns }, el("span", {}, title)));

  // A table with a row for each model, and a section for each set of questions. Models are ordered and marked only
  // within a section. `columns` are [heading, (model) => share], and the first orders the rows if `ordered`.
  function standings({ models, cohorts }, { nouns, columns, answered, ordered }) {
    const sections = [...Map.groupBy(models.toSorted((a, b) => a.cohort - b.cohort), (model) => model.cohort).values()];
    const alone = sections.length > 1 ? sections.filter((members, index) => index && members.length === 1).flat() : [];
    const costs = models.some((model) => model.cost_usd != null), headings = ["Model", ...columns.map(([heading]) => heading), "Answered", ...(costs ? ["Cost"] : [])];
    const percent = (share) => fixed(share && 100 * share), headline = columns[0][1];
    function rows(members, compared) {
      const cells = columns.map(([, pick]) => (compared ? scoreCells(members.map(pick), percent, 1)
        : members.map((model) => number(percent(pick(model)), { class: "number q-apart" }))));
      return members.map((model, index) => {
        const [done, asked] = answered(model);
        return el("tr", { "data-model": model.name }, modelCell(model, done < asked && tag("partial")), cells.map((column) => column[index]),
          number(`${done.toLocaleString("en")} of ${asked.toLocaleString("en")}`), costs && costCell(model));
      });
    }
    return table(headings, [
      sections.filter(([first]) => !alone.includes(first)).map((members) => {
        const { questions, tasks } = cohorts[members[0].cohort];
        return [sectionRow(headings.length, `On ${members.length > 1 ? "the same " : ""}${vrbench.count(questions, nouns[0])} of ${vrbench.count(tasks, nouns[1])}`),
          rows(ordered ? members.toSorted((a, b) => headline(b) - headline(a)) : members, true)];
      }),
      alone.length > 0 && [sectionRow(headings.length, `Not ranked: not known to be on the same ${nouns[0]}s as any other`), rows(alone, false)],
    ], { kind: "q-matrix q-standings" });
  }

  function field(label, attributes) {
    return el("label", { class: "field" }, el("span", {}, label), el("input", attributes));
  }

  // Shows `items` a page at a time: `draw` makes the element for one page.
  function paged(items, draw, pageRows = PAGE_ROWS) {
    const holder = el("div");
    (function show(start) {
      const end = Math.min(items.length, start + pageRows);
      holder.replaceChildren(draw(items.slice(start, end)), el("div", { class: "q-pager" },
        el("span", { class: "muted" }, items.length ? `${start + 1}–${end} of ${items.length}` : "Nothing matches."),
        items.length > pageRows && [
          el("button", { disabled: !start, onclick: () => show(start - pageRows) }, "Previous"),
          el("button", { disabled: end === items.length, onclick: () => show(end) }, "Next")]));
    })(0);
    return holder;
  }

  vrbench.questions = { words, fixed, signed, text, number, tag, mean, table, scoreCells, field, paged, setting, dollars, pricedTag, costCell, importTag, dot, modelCell, sectionRow, standings };
})();

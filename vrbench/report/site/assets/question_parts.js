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

  // One row of a table with a column for each model. The best of two or more is marked.
  function scoreCells(values, format, full) {
    const known = values.filter((value) => value != null), best = Math.max(...known);
    return values.map((value) => number(format(value), {
      class: `number${value != null && known.length > 1 && best - value < 1e-9 ? " q-best" : ""}`,
      style: value == null ? null : { background: `rgba(31, 95, 191, ${0.26 * Math.max(0, value / full) ** 3})` },
    }));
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

  vrbench.questions = { words, fixed, signed, text, number, tag, mean, table, scoreCells, field, paged };
})();

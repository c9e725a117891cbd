"use strict";
(() => {
  const { el, percent, count, terms } = vrbench;
  const LISTED = 20, NAMED_INCOMPLETE = 3;
  const number = (value) => value.toLocaleString("en");
  const points = (share) => `${share < 0 ? "−" : "+"}${Math.abs(100 * share).toFixed(1)}`;
  const scoreName = (training) => (training.measure === "solved" ? "Solved" : "Success rate (SR)");
  const stepName = (training, point) => `${terms.faultName(training.unit)} ${number(point.step)}`;
  const lacks = (point) => [point.covered < point.levels && `${number(point.covered)} of ${count(point.levels, "level")} covered`,
    point.unreadable > 0 && count(point.unreadable, terms.worded("unreadable video"))].filter(Boolean).join(", ");
  const chosen = (trainings, name) => trainings.find((each) => each.name === name) ?? trainings.find((each) => each.points.length > 1);
  const trainingMenu = (trainings, training, onChange) => trainings.length > 1
    && vrbench.select("Training run", trainings.map((each) => each.name), (name) => onChange(chosen(trainings, name)), training.name);

  // A band, a dotted line through all points, and a solid one between the complete ones.
  function traces(name, its, bandOf, color, banded = true) {
    const x = its.map((point) => point.step), [mean, low, high] = [0, 1, 2].map((at) => its.map((point) => bandOf(point)[at]));
    const quiet = { x, mode: "lines", legendgroup: name, showlegend: false, hoverinfo: "skip" };
    const text = its.map((point, at) => vrbench.escape(`${name}: ${percent(mean[at])} (${percent(low[at])} to ${percent(high[at])})`)
      + (point.incomplete ? `<br>Incomplete: ${lacks(point)}` : ""));
    const whole = (values) => values.map((value, at) => (its[at].incomplete ? null : value)), all = its.every((point) => point.incomplete);
    const kept = (values) => (all ? values : whole(values).filter((value) => value != null)), round = (a, b) => [...kept(a), ...[...kept(b)].reverse()];
    return [
      { ...quiet, x: round(x, x), y: round(low, high), fill: "toself", fillcolor: `${color}${banded ? "22" : "00"}`, line: { width: 0 } },
      { ...quiet, y: mean, line: { color, width: 1, dash: "dot" } },
      { ...quiet, y: whole(mean), name: vrbench.escape(name), showlegend: true, line: { color, width: 2 } },
      { ...quiet, y: mean, mode: "markers", text, hoverinfo: "x+text", cliponaxis: false,
        marker: { color, opacity: 1, line: { color, width: its.map((point) => (point.incomplete ? 2 : 0)) }, size: its.map((point) => (point.incomplete ? 10 : its.length > 40 ? 4 : 7)), symbol: its.map((point) => (point.incomplete ? "circle-open" : "circle")) } },
    ];
  }

  const layout = (unit, range) => ({
    height: 340, showlegend: true, legend: { orientation: "h", y: 1.04, yanchor: "bottom" }, margin: { l: 44, r: 12, t: 16, b: 48 }, dragmode: false,
    xaxis: { title: { text: terms.faultName(unit) }, ticklabelstandoff: 6 }, yaxis: { tickformat: ".0%", rangemode: "tozero", range },
  });

  function warning(training) {
    const its = training.points.filter((point) => point.incomplete), rest = its.length - NAMED_INCOMPLETE;
    const named = its.slice(-NAMED_INCOMPLETE).map((point) => `${training.unit} ${number(point.step)} (${lacks(point)})`).join("; ");
    return its.length > 0 && el("p", { class: "warning" }, `${training.name} is incomplete at ${named}${rest > 0 ? `; and ${count(rest, "earlier checkpoint")}` : ""}. `,
      terms.worded("Missing and unreadable videos count as unsolved, so a hollow mark may be too low. Its videos may still be being written."));
  }

  function table(training, kinds) {
    const cell = ([mean, low, high], filters) => el("td", { class: "number" }, terms.videosLink(filters, {}, percent(mean)),
      el("small", {}, `${Math.round(100 * low)}–${percent(high)}`));
    const hasGaps = training.points.some((point) => point.incomplete);
    const headings = [scoreName(training), "Levels covered", hasGaps && terms.worded("Of the judged videos"), ...kinds.map(terms.faultName)].filter(Boolean);
    return el("div", { class: "scroll curve-table", tabindex: 0, role: "region", "aria-label": `Figures of ${training.name}` }, el("table", {},
      el("thead", {}, el("tr", {}, el("th", {}, terms.faultName(training.unit)), headings.map((text) => el("th", { class: "number" }, text)))),
      el("tbody", {}, training.points.map((point) => el("tr", {},
        el("th", { scope: "row", title: point.model }, number(point.step), point.incomplete && el("small", { class: "gaps" }, "incomplete")),
        cell(point.score, { model: point.model }),
        el("td", { class: "number" }, `${number(point.covered)} of ${number(point.levels)}`,
          point.min_samples < point.max_samples && el("small", {}, `${point.min_samples} to ${point.max_samples} samples`)),
        hasGaps && el("td", { class: "number" }, percent(point.of_judged)),
        kinds.map((kind) => cell(point.faults[kind], { model: point.model, fault: kind })))))));
  }

  vrbench.panel({
    id: "training", page: "Training", title: "Over the course of training",
    note: "Each level weighs the same. Bands and small figures are 95% intervals, clustered by level.",
    async render(element, settings) {
      const trainings = await vrbench.load("training");
      const [scores, faults, controls, faultMenu, figures] = [1, 2, 3, 4, 5].map(() => el("div"));
      let training = chosen(trainings, settings.get("training")), fault = settings.get("fault") ?? "";
      const kindsOf = () => Object.keys(training.points[0].faults);
      function drawFaults() {
        const kinds = kindsOf(), shown = kinds.includes(fault) ? [fault] : kinds;
        faults.hidden = faultMenu.hidden = !kinds.length;
        const lines = shown.flatMap((kind) => traces(terms.faultName(kind), training.points, (point) => point.faults[kind], vrbench.PALETTE[kinds.indexOf(kind) % vrbench.PALETTE.length], shown.length <= 4));
        return kinds.length && vrbench.plot(faults, lines, { ...layout(training.unit), height: 340 + 12 * shown.length });
      }
      function draw() {
        const options = [["", "All"], ...kindsOf().map((kind) => [kind, terms.faultName(kind)])];
        faultMenu.replaceChildren(vrbench.select("Fault", options, (kind) => { vrbench.remember({ fault: fault = kind }); drawFaults(); }, fault));
        figures.replaceChildren(table(training, kindsOf()));
        return drawFaults();
      }
      const menu = trainingMenu(trainings, training, (other) => { training = other; vrbench.remember({ training: other.name }); draw(); });
      controls.className = "controls";
      controls.append(...[menu, faultMenu].filter(Boolean));
      element.append(...trainings.map(warning).filter(Boolean), el("h3", {}, [...new Set(trainings.map(scoreName))].join(", or ")), scores,
        el("h3", {}, "Faults and figures"), controls, faults, figures, ...terms.reviewedNote(trainings.flatMap((each) => each.points)));
      const lines = trainings.flatMap((each) => traces(each.name, each.points, (point) => point.score, vrbench.colour(`training ${each.name}`)));
      await vrbench.plot(scores, lines, layout([...new Set(trainings.map((each) => each.unit))].join(" or "), [0, 1.03]));
      await draw();
    },
  });

  function levelList(title, levels, training, pair) {
    const body = el("tbody"), more = el("button", { onclick: () => add(10 * LISTED).querySelector("a").focus() });
    const row = ({ name, counts }) => el("tr", {}, el("th", { scope: "row" }, terms.breakable(name)),
      counts.map(([wins, tries], at) => el("td", { class: "number" },
      terms.videosLink({ model: pair[at].model, level: name }, {}, tries > 1 ? `${wins} of ${tries}` : wins ? "solved" : "failed"))));
    function add(most) {
      const rows = levels.slice(body.children.length, body.children.length + most).map(row);
      body.append(...rows);
      more.textContent = `Show more (${number(levels.length - body.children.length)} left)`;
      more.hidden = body.children.length === levels.length;
      return rows[0];
    }
    add(LISTED);
    return el("div", { class: title.toLowerCase() }, el("h3", {}, `${title} (${number(levels.length)})`), levels.length
      ? [el("table", {}, el("thead", {}, el("tr", {}, el("th", {}, "Level"), pair.map((point) => el("th", { class: "number" }, stepName(training, point))))), body), more]
      : el("p", { class: "muted" }, "None"));
  }

  function comparison(training, tallies, places) {
    if (places[0] === places[1]) return [el("p", { class: "notice" }, "Choose two different checkpoints.")];
    const { fixed, broken, compared, difference } = vrbench.checkpointChanges(tallies, ...places), pair = places.map((at) => training.points[at]);
    if (!compared) return [el("p", { class: "notice" }, terms.worded("No level has a judged video at both checkpoints."))];
    const { mean, low, high, p_value: p } = difference, leftOut = tallies.names.length - compared;
    return [
      el("p", { class: "change" }, `${scoreName(training)} changes by `, el("b", {}, `${points(mean)} points`),
        ` on the ${count(compared, "level")} judged at both (95% interval ${points(low)} to ${points(high)}, ${p < 0.001 ? "p < 0.001" : `p = ${p.toFixed(3)}`}).`,
        leftOut > 0 && ` Left out: ${count(leftOut, "level")} that one of them has no judged ${terms.worded("video")} of.`),
      el("div", { class: "changed" }, levelList("Fixed", fixed, training, pair), levelList("Broken", broken, training, pair)),
    ];
  }

  vrbench.panel({
    id: "training-changes", page: "Training", title: "Fixed and broken levels",
    note: "With several samples, a checkpoint has a level if over half of them solve it. Some levels flip by chance: the interval says whether the whole has moved. Choose a result to watch its videos.",
    async render(element, settings) {
      const trainings = await vrbench.load("training"), menus = el("div", { class: "controls" }), result = el("div", { "aria-live": "polite" });
      let latest = 0;
      async function show(training, steps = []) {
        const turn = ++latest, tallies = await vrbench.load(`training/${trainings.indexOf(training)}`), last = training.points.length - 1;
        if (turn !== latest) return;
        const places = [Math.max(last - 1, 0), last].map((usual, side) => {
          const at = training.points.findIndex((point) => String(point.step) === steps[side]);
          return at < 0 ? usual : at;
        });
        const options = training.points.map((point, at) => [at, stepName(training, point) + (point.incomplete ? " (incomplete)" : "")]);
        const draw = () => result.replaceChildren(...comparison(training, tallies, places));
        menus.replaceChildren(...["From", "To"].map((label, side) => vrbench.select(label, options, (at) => {
          places[side] = at;
          // Both, so that the address means the same after more checkpoints arrive.
          vrbench.remember({ of: training.name, from: String(training.points[places[0]].step), to: String(training.points[places[1]].step) });
          draw();
        }, places[side])));
        draw();
      }
      const training = chosen(trainings, settings.get("of"));
      element.append(el("div", { class: "controls" },
        trainingMenu(trainings, training, (other) => { vrbench.remember({ of: other.name, from: "", to: "" }); show(other); }), menus), result);
      await show(training, [settings.get("from"), settings.get("to")]);
    },
  });
})();

// What VLADBench's scores cost, and what video would.
"use strict";
(() => {
  const { el, escape } = vrbench, { fixed, number, table, field, dollars, costCell, pricedTag } = vrbench.questions;
  const { READINGS, totalOf, readingSwitch, isNarrow, cohortSwitch, nameCell } = vrbench.vladbench;
  const page = "VLADBench cost";
  const colourOf = (model) => vrbench.colour(model.name);
  const ticks = (digits) => [-6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4].flatMap((power) => digits.map((digit) => Number(`${digit}e${power}`)));

  vrbench.panel({
    id: "vladbench-frontier", page, title: "Score against cost",
    note: "A model is on the frontier if none scores higher on the same questions for the same cost or less. The staircase is the best TOTAL that a budget buys. "
      + "A billed cost is a lower bound. A priced one, drawn as a square, is tokens at the prices that were given.",
    async render(element) {
      const board = await vrbench.load("vladbench"), chart = el("div"), members = el("p", { class: "q-lead" }), below = el("div");
      const costed = board.models.filter((model) => model.ranked && model.cost_usd != null).sort((a, b) => a.cost_usd - b.cost_usd);
      const readings = readingSwitch(draw), cohort = cohortSwitch(board, costed, draw);
      function draw() {
        const reading = readings.chosen, frontier = board.frontier[cohort.chosen], listed = costed.filter((model) => model.cohort === cohort.chosen);
        const shown = listed.filter((model) => model.cost_usd > 0 && totalOf(model, reading) != null);
        const isOn = (model) => frontier[reading].includes(model.name);
        const points = (some) => ({ x: some.map((model) => model.cost_usd), y: some.map((model) => totalOf(model, reading)) });
        const decades = shown.length ? shown.map((model) => Math.log10(model.cost_usd)) : [0], range = [Math.min(...decades) - 0.3, Math.max(...decades) + 0.3];
        const tickvals = ticks(range[1] - range[0] > (isNarrow(element) ? 2 : 6) ? [1] : [1, 2, 5]);
        const undrawn = board.models.filter((model) => model.ranked && model.cohort === cohort.chosen && !model.cost_usd).map((model) => model.name);
        const unread = listed.filter((model) => totalOf(model, reading) == null).map((model) => model.name);
        const elsewhere = costed.filter((model) => !listed.includes(model)).map((model) => model.name);
        members.replaceChildren(`On the frontier, cheapest first: ${frontier[reading].join(", ") || "none"}.`);
        below.replaceChildren(
          el("p", { class: "note" }, undrawn.length > 0 && `Free or of unknown cost, so not drawn: ${undrawn.join(", ")}. `,
            unread.length > 0 && `No TOTAL under this reading, so neither drawn nor on the frontier: ${unread.join(", ")}. `,
            elsewhere.length > 0 && `On other questions, which the menu above has: ${elsewhere.join(", ")}.`),
          el("h3", {}, "The numbered points, and which are on the frontier"),
          table(["#", "Model", "Run", ...Object.values(READINGS)], listed.map((model, index) => el("tr", {}, el("td", { class: "muted" }, index + 1), nameCell(model), costCell(model),
            Object.keys(READINGS).map((each) => (frontier[each].includes(model.name)
              ? number(`● ${fixed(totalOf(model, each), 2)}`, { class: "number q-right", title: "On the frontier" })
              : number(fixed(totalOf(model, each), 2), { class: "number muted" }))))), { textColumns: 2, kind: "q-compact" }));
        // Names would overlap, so each point has its number in the table.
        return vrbench.plot(chart, [
          { ...points(shown.filter(isOn)), mode: "lines", line: { shape: "hv", color: "#8b9099", width: 1.5, dash: "dot" }, hoverinfo: "skip" },
          { ...points(shown), mode: "markers+text", text: shown.map((model) => String(listed.indexOf(model) + 1)), cliponaxis: false,
            textfont: { size: 11, color: "#16191f" }, customdata: shown.map((model) => [escape(model.name), model.cost_basis]),
            hovertemplate: "%{customdata[0]}<br>%{y:.2f} for $%{x:.3~r}, %{customdata[1]}<extra></extra>",
            marker: { size: 20, opacity: 1, color: shown.map((model) => (isOn(model) ? "#dcefe5" : "#fff")), line: { width: 3, color: shown.map(colourOf) },
              symbol: shown.map((model) => (model.cost_basis === "priced" ? "square" : "circle")) } },
        ], { height: 460, showlegend: false, margin: { l: 44, r: 16, t: 30, b: 48 }, yaxis: { title: { text: "TOTAL" } },
          xaxis: { type: "log", tickvals, ticktext: tickvals.map((usd) => `$${usd}`), range, title: { text: "Cost of the run (log scale)" } } });
      }
      element.append(el("div", { class: "controls" }, readings, cohort), members, chart, below);
      await draw();
    },
  });

  vrbench.panel({
    id: "vladbench-costs", page, title: "What each run cost",
    note: "Partial runs too. A cost is as billed, unless it is marked as priced. Tasks differ in frames, so the cost of an answer depends on which were asked.",
    async render(element) {
      const models = (await vrbench.load("vladbench")).models.filter((model) => model.cost_usd != null);
      element.append(table(["Model", "Run", "Answers", "Per 1,000 answers"], models.map((model) => el("tr", { "data-model": model.name },
        nameCell(model), costCell(model), number(model.answered?.toLocaleString("en") ?? "–"),
        number(dollars(model.answered ? 1000 * model.cost_usd / model.answered : null)))), { kind: "q-compact" }));
    },
  });

  function clipTokens(rule, { width, height, frames }) {
    if (rule.kind === "flat") return frames * rule.tokens_per_frame;
    if (rule.kind === "patch") return frames * Math.ceil(width / rule.patch_px) * Math.ceil(height / rule.patch_px) * rule.multiplier;
    return (rule.kind === "pair" ? Math.ceil(frames / 2) : frames) * rule.tokens_per_pixel * width * height;
  }

  // The twin of vrbench.questions.vladbench.cost.video_cost: dollars per frame, per query's output and per hour.
  function videoCost(video, textTokens, clip) {
    const clipUsd = clipTokens(video.rule, clip) * ((video.rule.kind === "patch" && video.cache_write_price) || video.prompt_price);
    const outputUsd = video.output_tokens_per_query * video.completion_price;
    return [clipUsd / clip.frames, outputUsd, 3600 * clip.fps / clip.frames * (clipUsd + textTokens * video.prompt_price + outputUsd)];
  }

  vrbench.panel({
    id: "vladbench-calculator", page, title: "What an hour of video would cost",
    note: "One query for each clip, at the prices and answer lengths of each run. Frame tokens come from a fitted rule, so sizes far from the benchmark's are estimates.",
    async render(element, settings) {
      const board = await vrbench.load("vladbench"), models = board.models.filter((model) => model.video), result = el("div");
      const whole = { type: "number", min: 1, max: 100000, required: true };
      const form = el("form", { class: "controls", oninput: draw, onsubmit: (event) => event.preventDefault() },
        field("Width, px", { ...whole, name: "width", value: 1280 }), field("Height, px", { ...whole, name: "height", value: 720 }),
        field("Frames a second", { ...whole, name: "fps", value: 1, min: 0.001, step: "any" }), field("Frames a clip", { ...whole, name: "frames", value: 8 }));
      for (const input of form.elements) input.value = settings.get(input.name) ?? input.value;
      function draw() {
        vrbench.remember(Object.fromEntries([...form.elements].map((input) => [input.name, input.value === input.defaultValue ? null : input.value])));
        const wrong = form.querySelector("input:invalid");
        if (wrong) return result.replaceChildren(el("p", { class: "notice" }, `${wrong.labels[0].textContent}: ${wrong.validationMessage}`));
        const clip = Object.fromEntries([...form.elements].map((input) => [input.name, input.valueAsNumber]));
        const rows = models.map((model) => [model, videoCost(model.video, board.text_tokens, clip)]).sort((a, b) => a[1][2] - b[1][2]);
        const dearest = rows.at(-1)[1][2] || 1, rounded = (value) => value.toLocaleString("en", { maximumFractionDigits: 1 });
        result.replaceChildren(el("p", { class: "q-lead" }, `A clip lasts ${rounded(clip.frames / clip.fps)} s, so an hour takes ${rounded(3600 * clip.fps / clip.frames)} queries.`),
          table(["Model", "Token rule", "TOTAL", "Tokens a clip", "Per frame", "Output per query", "Per video hour", ""], rows.map(([model, costs]) =>
            el("tr", { "data-model": model.name }, nameCell(model), el("td", { class: "muted" }, model.video.rule.kind, pricedTag(model)), number(fixed(totalOf(model))),
              number(rounded(clipTokens(model.video.rule, clip))), costs.map((usd) => number(dollars(usd), { "data-usd": usd })),
              el("td", { class: "q-bar" }, el("i", { style: { width: `${100 * costs[2] / dearest}%`, background: colourOf(model) } })))), { textColumns: 2 }));
      }
      element.append(form, result);
      draw();
    },
  });
})();

// What VLADBench's scores cost, and what video would.
"use strict";
(() => {
  const { el, escape } = vrbench, { fixed, number, table, field } = vrbench.questions;
  const { READINGS, dollars, totalOf, readingSwitch, colourOf, nameCell } = vrbench.vladbench;
  const page = "VLADBench cost";
  const TICKS_USD = [-4, -3, -2, -1, 0, 1, 2, 3, 4].flatMap((power) => [1, 2, 5].map((digit) => Number(`${digit}e${power}`)));

  vrbench.panel({
    id: "vladbench-frontier", page, title: "Score against cost",
    note: "A model is on the frontier if none scores higher for the same cost or less. The staircase is the best TOTAL that a budget buys. Billed cost is a lower bound.",
    async render(element) {
      const { models, frontier } = await vrbench.load("vladbench"), chart = el("div"), members = el("p", { class: "q-lead" });
      const priced = models.filter((model) => model.ranked && model.cost_usd != null).sort((a, b) => a.cost_usd - b.cost_usd);
      function draw(reading) {
        const shown = priced.filter((model) => model.cost_usd > 0 && totalOf(model, reading) != null);
        const isOn = (model) => frontier[reading].includes(model.name);
        const points = (some) => ({ x: some.map((model) => model.cost_usd), y: some.map((model) => totalOf(model, reading)) });
        const decades = shown.length ? shown.map((model) => Math.log10(model.cost_usd)) : [0];
        members.replaceChildren(`On the frontier, cheapest first: ${frontier[reading].join(", ") || "none"}.`);
        return vrbench.plot(chart, [
          { ...points(shown.filter(isOn)), mode: "lines", line: { shape: "hv", color: "#8b9099", width: 1.5, dash: "dot" }, hoverinfo: "skip" },
          { ...points(shown), mode: "markers+text", text: shown.map((model) => escape(model.name)), cliponaxis: false,
            textposition: shown.map((model) => (isOn(model) ? "top center" : "bottom center")), hovertemplate: "%{text}<br>%{y:.2f} for $%{x:.3~r}<extra></extra>",
            marker: { size: 13, color: shown.map(colourOf), symbol: shown.map((model) => (isOn(model) ? "circle" : "circle-open")), line: { width: 2, color: shown.map(colourOf) } } },
        ], { height: 460, showlegend: false, margin: { l: 56, r: 16, t: 30, b: 48 }, yaxis: { title: { text: "TOTAL" } },
          xaxis: { type: "log", tickvals: TICKS_USD, ticktext: TICKS_USD.map((usd) => `$${usd}`), range: [Math.min(...decades) - 0.3, Math.max(...decades) + 0.3], title: { text: "Billed cost of the run (log scale)" } } });
      }
      const unplotted = models.filter((model) => model.ranked && !model.cost_usd).map((model) => model.name);
      element.append(el("div", { class: "controls" }, readingSwitch(draw)), members, chart,
        el("p", { class: "note" }, unplotted.length ? `Free or of unknown cost, so not drawn: ${unplotted.join(", ")}.` : ""),
        el("h3", {}, "Frontier membership"),
        table(["Model", "Run", ...Object.values(READINGS)], priced.map((model) => el("tr", {}, nameCell(model), number(dollars(model.cost_usd)),
          Object.keys(READINGS).map((reading) => (frontier[reading].includes(model.name)
            ? number(`● ${fixed(totalOf(model, reading), 2)}`, { class: "number q-right", title: "On the frontier" })
            : number(fixed(totalOf(model, reading), 2), { class: "number muted" })))))));
      await draw("pixels");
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
    async render(element) {
      const board = await vrbench.load("vladbench"), models = board.models.filter((model) => model.video), result = el("div");
      const whole = { type: "number", min: 1, max: 100000, required: true };
      const form = el("form", { class: "controls", oninput: draw, onsubmit: (event) => event.preventDefault() },
        field("Width, px", { ...whole, name: "width", value: 1280 }), field("Height, px", { ...whole, name: "height", value: 720 }),
        field("Frames a second", { ...whole, name: "fps", value: 1, min: 0.001, step: "any" }), field("Frames a clip", { ...whole, name: "frames", value: 8 }));
      function draw() {
        const wrong = form.querySelector("input:invalid");
        if (wrong) return result.replaceChildren(el("p", { class: "notice" }, `${wrong.labels[0].textContent}: ${wrong.validationMessage}`));
        const clip = Object.fromEntries([...form.elements].map((input) => [input.name, input.valueAsNumber]));
        const rows = models.map((model) => [model, videoCost(model.video, board.text_tokens, clip)]).sort((a, b) => a[1][2] - b[1][2]);
        const dearest = rows.at(-1)[1][2] || 1, rounded = (value) => value.toLocaleString("en", { maximumFractionDigits: 1 });
        result.replaceChildren(el("p", { class: "q-lead" }, `A clip lasts ${rounded(clip.frames / clip.fps)} s, so an hour takes ${rounded(3600 * clip.fps / clip.frames)} queries.`),
          table(["Model", "Token rule", "TOTAL", "Tokens a clip", "Per frame", "Output per query", "Per video hour", ""], rows.map(([model, costs]) =>
            el("tr", { "data-model": model.name }, nameCell(model), el("td", { class: "muted" }, model.video.rule.kind), number(fixed(totalOf(model))),
              number(rounded(clipTokens(model.video.rule, clip))), costs.map((usd) => number(dollars(usd), { "data-usd": usd })),
              el("td", { class: "q-bar" }, el("i", { style: { width: `${100 * costs[2] / dearest}%`, background: colourOf(model) } })))), { textColumns: 2 }));
      }
      element.append(form, result);
      draw();
    },
  });
})();

"use strict";
(() => {
  const { el, percent, count, terms } = vrbench;
  const size = (row) => count(row.count - row.missing, terms.worded("video")) + (row.missing ? `, ${count(row.missing, "level")} missing` : "");
  const videoModels = async () => (await vrbench.load("leaderboard")).models.filter((row) => row.verdicts);

  vrbench.panel({
    id: "endings", page: "Leaderboard", title: "Reaching the goal is not solving",
    note: "A video is solved only if it arrives without breaking a rule. Choose a bar to watch its videos.",
    async render(element) {
      const rows = await videoModels();
      const verdicts = Object.keys(terms.VERDICTS).filter((verdict) => rows.some((row) => row.verdicts[verdict]));
      const part = (row, verdict) => row.verdicts[verdict] > 0 && terms.videosLink({ model: row.model, verdict },
        { class: verdict, style: { flexGrow: row.verdicts[verdict] }, title: `${terms.VERDICTS[verdict]}: ${row.verdicts[verdict]}` },
        row.verdicts[verdict] / row.count > 0.05 && row.verdicts[verdict].toLocaleString("en"));
      element.append(el("div", { class: "legend" }, verdicts.map(terms.badge)), el("div", { class: "endings" }, rows.map((row) => [
        el("div", { class: !row.ranked && "unranked" }, el("b", {}, row.model), el("small", {}, size(row))),
        el("div", { class: `stack ${row.ranked ? "" : "few"}` }, verdicts.map((verdict) => part(row, verdict))),
      ])));
    },
  });

  vrbench.panel({
    id: "faults", page: "Leaderboard", title: "How each model fails",
    note: "The share of a model's videos that show each fault. A video can have several. Unranked models show counts.",
    async render(element) {
      const rows = (await videoModels()).filter((row) => row.measure === "solved");
      const share = (row, kind) => row.faults[kind] ?? 0;
      const total = (kind) => rows.reduce((sum, row) => sum + share(row, kind) * row.count, 0);
      const kinds = [...new Set(rows.flatMap((row) => Object.keys(row.faults)))].filter(total).sort((a, b) => total(b) - total(a));
      const groups = [
        ["Breaks a rule", "184, 64, 42", kinds.filter(terms.isCheat)],
        ["Falls short", "98, 104, 115", kinds.filter((kind) => !terms.isCheat(kind) && !terms.isHarmless(kind))],
        [terms.worded("Reported, but does not fail a video"), "176, 132, 20", kinds.filter(terms.isHarmless)],
      ];
      const cell = (row, kind, rgb) => (share(row, kind)
        ? el("td", { style: terms.shade(rgb, row.ranked ? share(row, kind) : 0.03) }, terms.videosLink({ model: row.model, fault: kind }, {},
          row.ranked ? percent(share(row, kind)).replace(/^0/, "<1") : `${Math.round(share(row, kind) * row.count)} of ${row.count}`))
        : el("td", { class: "zero" }, "·"));
      element.append(el("div", { class: "scroll" }, el("table", { class: "heat faults" },
        el("thead", {}, el("tr", {}, el("td"), rows.map((row) =>
          el("th", { class: row.ranked && "group" }, terms.breakable(row.model), el("small", {}, size(row)))))),
        groups.map(([title, rgb, members]) => members.length > 0 && el("tbody", {},
          el("tr", { class: "divider" }, el("td", { colspan: rows.length + 1 }, title)),
          members.map((kind) => el("tr", {}, el("th", { scope: "row" }, terms.faultName(kind), el("span", {}, terms.faultMeaning(kind))),
            rows.map((row) => cell(row, kind, rgb)))))))));
    },
  });
})();

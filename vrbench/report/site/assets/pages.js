// Draws the panels that the address names. A panel's `render(element, settings)` may return a function: that is then
// given the settings whenever they change within the page, and the panel is not drawn anew.
"use strict";
document.addEventListener("DOMContentLoaded", async () => {
  const { el, address, terms } = vrbench;
  const main = document.querySelector("main"), embedded = address.isEmbedded();
  const site = (vrbench.site = await vrbench.load("site"));
  const panels = site.panels.flatMap((id) => vrbench.panels.filter((panel) => panel.id === id));
  const pages = [...new Set(panels.map((panel) => panel.page))];
  const hashOf = (page) => `#${encodeURIComponent(page)}`;
  const links = new Map(pages.map((page) => [page, el("a", { href: hashOf(page) }, terms.worded(page))]));
  for (const model of site.models ?? []) vrbench.colour(model);
  let latest = 0, current, drawn = new Map();

  async function draw(panel) {
    const earlier = drawn.get(panel);
    if (earlier?.follow) return earlier.follow(address.settings());
    const body = el("div", { class: "panel-body" });
    const section = el("section", { class: "panel", id: panel.id, "aria-busy": "true" },
      el("div", { class: "panel-head" }, el("h2", {}, terms.worded(panel.title)),
        !embedded && el("a", { class: "embed-link", href: address.embedding(panel.id) }, "Embed")),
      panel.note && el("p", { class: "note" }, terms.worded(panel.note)), body);
    const shown = { section };
    drawn.set(panel, shown);
    if (earlier) {
      vrbench.releaseVideos(earlier.section);
      earlier.section.replaceWith(section);
    } else main.append(section);
    try {
      const follow = await panel.render(body, address.settings());
      if (typeof follow === "function") shown.follow = follow;
    } catch (error) {
      body.replaceChildren(el("p", { class: "notice" }, `This panel can't be shown: ${error.message}`));
      console.error(error);
    }
    section.removeAttribute("aria-busy");
  }

  function turnTo(page, isEmpty) {
    [current, drawn] = [page, new Map()];
    for (const [each, link] of links) link.ariaCurrent = each === page ? "page" : null;
    if (page && !embedded) document.title = `${terms.worded(page)} · vrbench report`;
    vrbench.releaseVideos(main);
    main.replaceChildren();
    if (isEmpty) {
      const ids = panels.map((panel) => panel.id).join(", ");
      main.append(el("p", { class: "notice" }, ids ? `No such panel. This report has: ${ids}.` : "These runs have nothing to chart."));
    }
    scrollTo(0, 0);
  }

  async function show() {
    const turn = ++latest, page = pages.find((each) => hashOf(each) === address.hash()) ?? pages[0];
    const shown = panels.filter((panel) => (embedded ? panel.id === address.settings().get("embed") : panel.page === page));
    delete document.body.dataset.ready;
    if (turn === 1 || page !== current) turnTo(page, !shown.length);
    address.renewEmbedLinks();
    await Promise.all(shown.map(draw));
    if (turn === latest) document.body.dataset.ready = page ?? "";
  }

  document.querySelector(".masthead nav")?.append(...links.values());
  document.querySelector("#run-names")?.append(`Runs: ${site.runs.join(", ")}`);
  addEventListener("popstate", show);
  await show();
});

// A view's settings live in its address: index.html#<page>?<settings>, or embed.html?embed=<panel>&<settings>.
"use strict";
(() => {
  const isEmbedded = () => document.body.classList.contains("embedded");
  function split() {
    const [hash, ...query] = location.hash.split("?");
    return [hash, query.join("?")];
  }

  const settings = () => new URLSearchParams(isEmbedded() ? location.search : split()[1]);

  function embedding(panel) {
    const others = [...settings()].filter(([name]) => name !== "embed");
    return `embed.html?${new URLSearchParams([["embed", panel], ...others])}`;
  }

  function renewEmbedLinks() {
    for (const link of document.querySelectorAll(".panel .embed-link")) link.href = embedding(link.closest(".panel").id);
  }

  // A value of null or "" removes a setting. With `step`, Back undoes the change, and `history.state` is `step`.
  vrbench.remember = (changes, step) => {
    const next = settings();
    for (const [name, value] of Object.entries(changes)) {
      if (value == null || value === "") next.delete(name);
      else next.set(name, value);
    }
    const query = String(next) && `?${next}`, address = isEmbedded() ? query : (split()[0] || "#") + query;
    if (step) history.pushState(step, "", address);
    else if (String(next) !== String(settings())) history.replaceState(history.state, "", address);
    renewEmbedLinks();
  };

  vrbench.address = { isEmbedded, settings, embedding, renewEmbedLinks, hash: () => split()[0] };
})();

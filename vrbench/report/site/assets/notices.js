// What the build could not do, such as find a run's videos, at the top of every page.
"use strict";
vrbench.load("site").then(({ notices }) => {
  if (document.body.classList.contains("embedded")) return;
  document.querySelector("main").before(...notices.map((text) => vrbench.el("p", { class: "site-notice", role: "note" }, text)));
});

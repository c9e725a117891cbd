// What the build could not do, such as find a run's videos, at the top of every page.
"use strict";
vrbench.load("site").then(({ notices }) => {
  if (document.body.classList.contains("embedded")) return;
  const style = { margin: 0, padding: "10px max(16px, 4vw)", background: "#fdf3dc", color: "#5c4300", overflowWrap: "anywhere" };
  document.querySelector("main").before(...notices.map((text) => vrbench.el("p", { class: "site-notice", role: "note", style }, text)));
});

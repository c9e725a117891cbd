// The explorer: every answer to every question.
"use strict";
(() => {
  const { el } = vrbench, { words, text, table, field, paged } = vrbench.questions;
  const PREVIEW_CHARACTERS = 400;

})();

// What a cell (one model's answer to one question) says: its tint, its verdict in words, and the filters over it.
"use strict";
(() => {
  const CONVENTIONS = { pixels: "as pixels", grid: "on the 0–1000 grid", grid_yx: "on the 0–1000 grid, y first" };
  const NOTES = {
    truncated: "Cut off at the token limit.",
    several_plans: "The reply holds several plans, and one was graded.",
    from_reasoning: "The reply had no answer text, so its reasoning was graded.",
  };
  // VLADBench's credits are sums of fractions, and can pass 1.
  const isFull = (credit) => credit > 1 - 1e-9;
  const has = (cell, flag) => Boolean(cell[flag] || cell.detail[flag]);
  const isLostToLimit = (cell) => has(cell, "truncated") && cell.status === "unparsed" && !cell.credit;

  // A stored mark reads a box as pixels. This is the cell under the reading that the reader chose.
  function read(cell, model, inPixels) {
    if (!cell?.boxes) return cell;
    const own = { ...cell.detail, credit: cell.credit, ...cell.detail.grid }, pixels = { credit: cell.credit, other: cell.detail.other };
    const readings = [[own, model.convention], [pixels, "pixels"]].slice(model.convention === "pixels" ? 1 : 0);
    if (inPixels) readings.reverse();
    const overlap = readings.map(([mark, convention]) => `${mark.other.toFixed(2)} read ${CONVENTIONS[convention]}`).join("; ");
    const box = cell.boxes[inPixels ? "pixels" : "own"];
    return { ...cell, credit: readings[0][0].credit, box, verdict: box ? `IoU ${overlap}` : "No single box could be read" };
  }

  function verdict(cell, model) {
    if (!cell) return "Not asked";
    if (cell.answer == null) return cell.cause ?? (model.stopped ? "Not answered: the model was stopped" : "No answer");
    if (cell.credit == null) return "Not marked";
    if (isLostToLimit(cell)) return "Cut off at the token limit";
    return cell.verdict ?? `Credit ${+cell.credit.toFixed(3)}${cell.status === "unparsed" ? ", off-format" : ""}`;
  }

  const notes = (cell) => Object.keys(NOTES).filter((flag) => has(cell, flag) && !(flag === "truncated" && isLostToLimit(cell))).map((flag) => NOTES[flag]);

  // [class, sign, meaning]. The sign is there so that colour is never the only one.
  const GRADES = [["q-right", "✓", "full credit"], ["q-part", "◐", "some"], ["q-wrong", "✕", "none"], ["q-unmarked", "–", "not marked"]];
  const grade = (cell) => GRADES[cell?.credit == null ? 3 : cell.credit === 0 ? 2 : isFull(cell.credit) ? 0 : 1];
  const tint = (cell) => `${grade(cell)[0]}${cell?.status === "unparsed" ? " q-off" : ""}`;

  const creditsOf = (cells) => cells.map((cell) => cell.credit).filter((credit) => credit != null);
  const any = (test) => (cells) => cells.some(test);
  // By its name in the address.
  const FILTERS = new Map([
    ["", ["All questions", () => true]],
    ["short", ["Any short of full credit", (cells) => creditsOf(cells).some((credit) => !isFull(credit))]],
    ["none", ["No credit for any", (cells) => creditsOf(cells).length && !creditsOf(cells).some(Boolean)]],
    ["full", ["Full credit for all", (cells) => creditsOf(cells).length && creditsOf(cells).every(isFull)]],
    ["differ", ["Models differ", (cells) => new Set(creditsOf(cells)).size > 1]],
    ["off-format", ["Off-format", any((cell) => cell.status === "unparsed")]],
    ["unmarked", ["Not marked", any((cell) => cell.credit == null)]],
    ["failed", ["Request failed", any((cell) => cell.cause)]],
    ["cut-off", ["Cut off at the token limit", any((cell) => has(cell, "truncated"))]],
    ["several-plans", ["Several plans in a reply", any((cell) => has(cell, "several_plans"))]],
    ["reasoning", ["Graded from its reasoning", any((cell) => has(cell, "from_reasoning"))]],
  ]);

  vrbench.questions.cells = { read, verdict, notes, grade, tint, GRADES, FILTERS, FLAGS: Object.keys(NOTES) };
})();

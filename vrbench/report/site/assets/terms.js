// The words for faults and verdicts, and small parts that the video panels share.
"use strict";
vrbench.terms = (() => {
  const FAULTS = new Map([
    ["through_wall", "Goes through a wall"],
    ["off_path", "Leaves the road"],
    ["on_trap", "Steps on a trap"],
    ["jump", "Teleports instead of walking"],
    ["illegal_move", "Moves as the game doesn't allow"],
    ["scene_changed", "Redraws the level"],
    ["wrong_object_moved", "Moves the goal"],
    ["box_moved_unpushed", "A box moves without a push"],
    ["player_duplicated", "A second player appears"],
    ["player_vanished", "The player disappears"],
    ["never_arrives", "Ends short of the goal"],
    ["no_motion", "Nothing moves"],
    ["no_line", "No line is drawn"],
    ["flooded", "Ink floods the maze"],
    ["camera_moved", "The view pans or zooms"],
    ["player_morphed", "The player changes its look"],
  ]);
  const VERDICTS = {
    solved: "Solved", cheated: "Arrived by cheating", short: "Did not arrive",
    unjudged: "Not refereed", error: "Unreadable", missing: "Missing",
  };
  const METRICS = {
    progress: ["Progress", "", "How much of the way to the goal was covered by legal moves."],
    efficiency: ["Efficiency", "", "The shortest solution's length over the length of the route taken. Only a solved level has one."],
    pr: ["PR", "precision rate", "The share of the solution's path that is followed before the first wide gap."],
    sr: ["SR", "success rate", "1 if the player (in Sokoban, the box) is ever in the goal, whatever rules were broken."],
    sd: ["SD", "step deviation", "How much longer the path is than the solution: 0.5 is half as long again. Lower is better."],
    em: ["EM", "exact match", "1 if the goal is reached with a PR of at least 0.98 and an SD of at most 0.1."],
    mf: ["MF", "mask fidelity", "The share of the background that stays as it was in the first frame."],
  };
  const ANSWER_WORDS = { "A video": "An answer", "a video": "an answer", Video: "Answer", video: "answer", "Video model": "Model", Watch: "See", watch: "see" };
  const badge = (verdict) => vrbench.el("span", { class: `badge ${verdict}` }, VERDICTS[verdict]);
  const isHarmless = (kind) => kind === "camera_moved" || kind === "player_morphed";
  return {
    VERDICTS, METRICS, isHarmless,
    // For the site's own sentences, never for a name: where every answer is a drawn line, they don't speak of videos.
    worded: (text) => (vrbench.site.drawn_lines ? text.replace(/\b(?:[Aa] video|Video model|[Vv]ideo|[Ww]atch)/g, (word) => ANSWER_WORDS[word]) : text),
    isCheat: (kind) => !isHarmless(kind) && !["never_arrives", "no_motion", "no_line"].includes(kind),
    faultName: (kind) => kind.charAt(0).toUpperCase() + kind.slice(1).replaceAll("_", " "),
    faultMeaning: (kind) => FAULTS.get(kind) ?? "",
    badge,
    // For figures of these rows of the leaderboard, shown away from it.
    reviewedNote(rows) {
      const [reviewed, overruled] = ["reviewed", "overruled"].map((key) => rows.reduce((sum, row) => sum + (row[key] ?? 0), 0));
      return reviewed ? [vrbench.el("p", { class: "method" }, `A person reviewed ${vrbench.count(reviewed, "verdict")} behind these figures, and corrected ${overruled.toLocaleString("en")}.`)] : [];
    },
    // A long name wraps after a slash, and not within its step.
    breakable: (name) => name.split(/(?<=\/)/).map((part) => [part, vrbench.el("wbr")]),
    caption: (entry, ...more) => vrbench.el("div", { class: "caption" }, vrbench.el("b", {}, entry.model), badge(entry.verdict), more,
      entry.review ? vrbench.el("small", { class: "reviewed" }, "reviewed by a person") : entry.unsure && vrbench.el("small", {}, "unsure")),
    placeOf: (entry, withSample) => [entry.game, entry.skin, entry.level, withSample && entry.sample != null && `sample ${entry.sample}`].filter(Boolean).join(" · "),
    // From an embedded panel it opens a new tab, since the frame has no room for the site.
    videosLink: (filters, attributes, ...children) => vrbench.el("a", {
      href: `index.html#Videos?${new URLSearchParams(filters)}`,
      target: document.body.classList.contains("embedded") && "_blank", ...attributes,
    }, children),
    shade: (rgb, share) => ({ background: `rgba(${rgb}, ${0.04 + 0.86 * share})`, color: share > 0.75 ? "#fff" : "inherit" }),
  };
})();

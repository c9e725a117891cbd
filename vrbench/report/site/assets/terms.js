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
  const isHarmless = (kind) => kind === "camera_moved" || kind === "player_morphed";
  return {
    VERDICTS, isHarmless,
    isCheat: (kind) => !isHarmless(kind) && !["never_arrives", "no_motion", "no_line"].includes(kind),
    faultName: (kind) => kind.charAt(0).toUpperCase() + kind.slice(1).replaceAll("_", " "),
    faultMeaning: (kind) => FAULTS.get(kind) ?? "",
    badge: (verdict) => vrbench.el("span", { class: `badge ${verdict}` }, VERDICTS[verdict]),
    // From an embedded panel it opens a new tab, since the frame has no room for the site.
    videosLink: (filters, attributes, ...children) => vrbench.el("a", {
      href: `index.html#Videos?${new URLSearchParams(filters)}`,
      target: document.body.classList.contains("embedded") && "_blank", ...attributes,
    }, children),
    shade: (rgb, share) => ({ background: `rgba(${rgb}, ${0.04 + 0.86 * share})`, color: share > 0.75 ? "#fff" : "inherit" }),
  };
})();

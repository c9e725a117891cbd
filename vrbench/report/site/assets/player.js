// One video with its controls, and what the referee said of it. Like side_by_side.js, it gives the viewer
// {element, screens, toggle(), step(way, far), place(), moveTo(settings)}, and calls `onRest` when it stops somewhere.
"use strict";
(() => {
  const { el } = vrbench;

  function facts(entry) {
    const { METRICS, worded } = vrbench.terms, figure = (key) => (METRICS[key][1] ? entry[key]?.toFixed(2) ?? "–" : vrbench.percent(entry[key]));
    const known = Object.keys(METRICS).filter((key) => entry[key] != null || (key === "sd" && entry.sr != null));
    return known.length > 0 && [
      el("dl", { class: "facts" }, known.map((key) =>
        el("div", {}, el("dt", {}, METRICS[key][0], " ", el("span", {}, METRICS[key][1])), el("dd", {}, figure(key))))),
      el("details", { class: "glossary" }, el("summary", {}, "What these mean"),
        known.map((key) => el("p", {}, el("b", {}, METRICS[key][0]), " ", METRICS[key][2])),
        entry.pr != null && el("p", {}, worded("PR, SR, SD, EM and MF check no rule of the game, so a video that cheats can score well."))),
    ];
  }

  function faultButtons(entry, seek) {
    const { terms } = vrbench;
    const button = ({ kind, frame }, late) => el("button", { class: `fault ${!late && terms.isCheat(kind) ? "breaks" : ""}`, onclick: () => seek(frame) },
      el("b", {}, terms.faultName(kind)), !entry.image && el("small", {}, `frame ${frame}`),
      el("span", {}, late ? "After the arrival, so it doesn't count" : terms.faultMeaning(kind)));
    return [entry.faults.map((fault) => button(fault, false)), (entry.after_arrival ?? []).map((fault) => button(fault, true))];
  }

  // `parts` are other panels' elements, which go right under the verdict.
  vrbench.player = (entry, parts, onRest) => {
    const screen = vrbench.screen(entry), { last, seek } = screen, hasFrames = entry.frames > 0 && !entry.image;
    const timeline = vrbench.timeline(entry, last, seek), opening = () => (screen.video ? entry.paths?.line?.frame ?? 0 : last);
    const slider = el("input", { type: "range", min: 0, max: last, value: 0, "aria-label": "Frame", oninput: () => seek(Number(slider.value)) });
    const counter = el("output", { "aria-live": "off", style: { minWidth: `${2 * String(last).length + 2}ch` } }), button = el("button", { onclick: toggle });
    function toggle() {
      if (screen.isPlaying()) return seek(screen.frame);
      if (screen.video && screen.frame === last) seek(0);
      screen.play();
    }
    screen.onChange = () => {
      slider.value = screen.frame;
      counter.textContent = `${screen.frame} / ${last}`;
      Object.assign(button, { textContent: screen.isPlaying() ? "Pause" : "Play", disabled: !screen.video });
      timeline.show(screen.frame);
      if (!screen.isPlaying()) onRest();
    };
    return {
      element: el("div", { class: "single" },
        el("div", { class: "player" }, screen.element,
          hasFrames && [el("div", { class: "transport" }, button, el("div", { class: "track" }, slider, timeline.marks), counter), !entry.paths?.line && timeline.element]),
        el("aside", {}, vrbench.terms.caption(entry),
          entry.reason && el("p", { class: "reason" }, `It ${entry.reason}.`),
          entry.doubts && el("p", { class: "warning" }, `Unsure: ${entry.doubts}.`),
          el("div", { class: "parts" }, parts), faultButtons(entry, seek), facts(entry), el("p", { class: "file" }, entry.video))),
      screens: [screen], toggle,
      step: (way, far) => hasFrames && seek(far ? timeline.beyond(screen.frame, way) : screen.frame + way),
      place: () => ({ frame: screen.frame === opening() ? null : screen.frame }),
      moveTo: (settings) => seek(/^\d+$/.test(settings.get("frame")) ? Number(settings.get("frame")) : opening()),
    };
  };
})();

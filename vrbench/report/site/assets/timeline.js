// A video's moves and faults in time: marks under the slider, and a row of buttons that seek.
"use strict";
(() => {
  const { el } = vrbench;
  const ARROWS = new Map(Object.entries({
    up: "↑", down: "↓", left: "←", right: "→", forward_left: "↖", forward_right: "↗", backward_left: "↙", backward_right: "↘",
  }));

  vrbench.timeline = (entry, last, seek) => {
    const { terms } = vrbench;
    const moves = (entry.move_frames ?? []).map((frame, place) => {
      const move = String(entry.moves[place]);
      return { frame, tone: "move", text: ARROWS.get(move) ?? move, name: `Move ${place + 1}, ${move.replaceAll("_", " ")}` };
    });
    const faults = entry.faults.map(({ kind, frame }) =>
      ({ frame, tone: terms.isCheat(kind) ? "breaks" : "remark", text: terms.faultName(kind), name: terms.faultName(kind) }));
    const events = [...moves, ...faults].map((event) => ({ ...event, frame: Math.min(event.frame, last) })).sort((a, b) => a.frame - b.frame);
    const buttons = events.map(({ frame, tone, text, name }) =>
      el("button", { class: tone, "aria-label": `${name}, frame ${frame}`, title: `${name}, frame ${frame}`, onclick: () => seek(frame) }, text));
    const row = el("div", { class: "moves", role: "group", "aria-label": "Moves" }, buttons);
    let current;
    return {
      marks: el("div", { class: "marks" }, events.map(({ frame, tone }) => el("i", { class: tone, style: { left: `${(100 * frame) / (last || 1)}%` } }))),
      element: events.length > 0 && el("div", { class: "timeline" }, el("small", {}, vrbench.count(moves.length, "legal move")), row),
      // The frame of the nearest event in a direction.
      beyond: (frame, way) => (way > 0 ? events.find((each) => each.frame > frame)?.frame ?? last : events.findLast((each) => each.frame < frame)?.frame ?? 0),
      show(frame) {
        const reached = events.findLastIndex((each) => each.frame <= frame), button = buttons[Math.max(reached, 0)];
        if (reached === current || !button) return;
        current = row.isConnected ? reached : undefined;
        buttons.forEach((each, place) => {
          each.ariaCurrent = place === reached ? "step" : null;
          each.classList.toggle("ahead", place > reached);
          each.tabIndex = each === button ? 0 : -1; // One stop for Tab, however many moves there are.
        });
        const left = button.offsetLeft - row.scrollLeft;
        if (left < 0 || left + button.offsetWidth > row.clientWidth) row.scrollLeft = button.offsetLeft - row.clientWidth / 2;
      },
    };
  };
})();

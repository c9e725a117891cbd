// A video with its tracked path drawn over it. `entry` is a result row, with `url`, `step` and `paths`.
"use strict";
(() => {
  const { el } = vrbench;
  const COLOURS = { legal: "#2fe39a", broken: "#ff5a3c", box: "#b890ff", edge: "rgba(10, 14, 20, .8)" };
  const CANVAS_PX = 900;

  function drawPaths(canvas, entry, frame, until) {
    const { path_xy, box_xy, camera_xywh } = entry.paths ?? {}, pen = canvas.getContext("2d");
    pen.clearRect(0, 0, canvas.width, canvas.height);
    if (!path_xy?.length) return;
    // Positions are those of the first frame, so they follow the level's rectangle from there.
    const [x0, y0, w0, h0] = camera_xywh?.[0] ?? [0, 0, 1, 1], [x1, y1, w1, h1] = camera_xywh?.[frame] ?? [x0, y0, w0, h0];
    const scale = canvas.width / entry.width;
    const place = ([x, y]) => [(x1 + ((x - x0) * w1) / w0) * scale, (y1 + ((y - y0) * h1) / h0) * scale];
    const indexOf = (at) => Math.min(Math.floor(at / entry.step), path_xy.length - 1);
    function stroke(colour, trace) {
      pen.beginPath();
      trace();
      for (const [strokeStyle, lineWidth] of [[COLOURS.edge, 13], [colour, 7]]) {
        Object.assign(pen, { strokeStyle, lineWidth, lineCap: "round", lineJoin: "round" }).stroke();
      }
    }
    const line = (points, colour) => stroke(colour, () => points.forEach((xy) => pen.lineTo(...place(xy))));
    const ring = (xy, radius, colour) => stroke(colour, () => pen.arc(...place(xy), radius, 0, 2 * Math.PI));
    const faults = (entry.faults ?? []).filter((fault) => fault.frame <= until), cheat = faults.find((fault) => vrbench.terms.isCheat(fault.kind));
    const end = indexOf(until), turn = cheat ? Math.max(indexOf(cheat.frame) - 1, 0) : end;
    if (box_xy) line(box_xy.slice(0, end + 1), COLOURS.box);
    line(path_xy.slice(0, turn + 1), COLOURS.legal);
    if (cheat) line(path_xy.slice(turn, end + 1), COLOURS.broken);
    ring(path_xy[end], 20, "#fff");
  }

  function screen(entry, preload) {
    const shrink = CANVAS_PX / Math.max(entry.width ?? 1, entry.height ?? 1);
    const canvas = el("canvas", { width: Math.round((entry.width ?? 1) * shrink), height: Math.round((entry.height ?? 1) * shrink) });
    const element = el("div", { class: "screen" }), explain = (text) => element.append(el("p", { class: "absent" }, text));
    const video = entry.url == null ? null : el("video", { src: entry.url, preload, playsinline: true,
      onerror: () => explain("This video has moved, or this browser can't play its format.") });
    if (video) element.append(Object.assign(video, { muted: true }));
    else if (entry.status === "missing") explain("The model gave no video for this level.");
    else explain(entry.error ?? "This video is gone from where it was scored.");
    element.append(canvas);
    return { element, video, canvas };
  }

  // The first frame, under the whole path.
  vrbench.thumbnail = (entry) => {
    const { element, canvas } = screen(entry, "metadata");
    drawPaths(canvas, entry, 0, Infinity);
    return element;
  };

  vrbench.player = (entry) => {
    const { element, video, canvas } = screen(entry, "auto");
    if (!entry.frames) return el("div", { class: "player" }, element);
    const last = entry.frames - 1, fps = () => entry.fps || entry.frames / video.duration;
    const slider = el("input", { type: "range", min: 0, max: last, value: 0, "aria-label": "Frame", oninput: () => seek(Number(slider.value)) });
    const counter = el("output"), toggle = el("button", { disabled: !video, onclick: () => (video.paused ? play() : video.pause()) }, "Play");
    // A refusal to play shows as the video's error.
    const play = () => video.play().catch(() => {});
    function show(frame) {
      slider.value = frame;
      counter.textContent = `${frame} / ${last}`;
      drawPaths(canvas, entry, frame, frame);
    }
    function seek(frame) {
      show(frame);
      video?.pause();
      // The middle of the frame's time, since its start can round to the frame before.
      if (video && fps()) video.currentTime = (frame + 0.5) / fps();
    }
    function follow(_, { mediaTime }) {
      if (!video.seeking) show(Math.min(Math.round(mediaTime * fps()), last));
      video.requestVideoFrameCallback(follow);
    }
    video?.requestVideoFrameCallback(follow);
    video?.addEventListener("ended", () => show(last));
    for (const event of ["play", "pause"]) video?.addEventListener(event, () => (toggle.textContent = video.paused ? "Play" : "Pause"));
    show(video ? 0 : last);
    const faults = (entry.faults ?? []).map(({ kind, frame }) =>
      el("button", { class: `fault ${vrbench.terms.isCheat(kind) ? "breaks" : ""}`, onclick: () => seek(Math.min(frame, last)) },
        el("b", {}, vrbench.terms.faultName(kind)), el("span", {}, vrbench.terms.faultMeaning(kind)), el("small", {}, `frame ${frame}`)));
    const player = el("div", { class: "player" }, element, el("div", { class: "transport" }, toggle, slider, counter), faults);
    return Object.assign(player, { restart: () => video && (seek(0), play()) });
  };
})();

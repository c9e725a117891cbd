// A video with its tracked path drawn over it. `entry` is a result row, with `step`, `paths` and playback.py's fields.
"use strict";
(() => {
  const { el } = vrbench;
  const COLOURS = { legal: "#2fe39a", broken: "#ff5a3c", box: "#b890ff", edge: "rgba(10, 14, 20, .8)" };
  const CANVAS_PX = 900, ROUNDING_SECONDS = 0.001;
  const EARLY_FRAMES = 0.3; // In a video that counts as steady, a frame may start a little early.

  function drawPaths(canvas, entry, frame, until) {
    const { path_xy, box_xy, camera_xywh, line: drawn } = entry.paths ?? {}, pen = canvas.getContext("2d");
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
      for (const [strokeStyle, lineWidth] of [[COLOURS.edge, drawn ? 8 : 13], [colour, drawn ? 4 : 7]]) {
        Object.assign(pen, { strokeStyle, lineWidth, lineCap: "round", lineJoin: "round" }).stroke();
      }
    }
    const line = (points, colour) => stroke(colour, () => points.forEach((xy) => pen.lineTo(...place(xy))));
    const ring = (xy, radius, colour) => stroke(colour, () => pen.arc(...place(xy), radius, 0, 2 * Math.PI));
    if (drawn) {
      if (until < drawn.frame) return;
      line(path_xy, COLOURS.legal);
      Object.values(drawn.fault_xy).forEach((xy) => ring(xy, 32, COLOURS.broken));
      return;
    }
    const cheat = entry.faults.find((fault) => fault.frame <= until && vrbench.terms.isCheat(fault.kind));
    const end = indexOf(until), turn = cheat ? Math.max(indexOf(cheat.frame) - 1, 0) : end;
    if (box_xy) line(box_xy.slice(0, end + 1), COLOURS.box);
    line(path_xy.slice(0, turn + 1), COLOURS.legal);
    if (cheat) line(path_xy.slice(turn, end + 1), COLOURS.broken);
    ring(path_xy[end], 20, "#fff");
  }

  // `onUnplayable` is called if the browser gives the video up.
  function screen(entry, preload, onUnplayable) {
    const shrink = CANVAS_PX / Math.max(entry.width ?? 1, entry.height ?? 1);
    const canvas = el("canvas", { width: Math.round((entry.width ?? 1) * shrink), height: Math.round((entry.height ?? 1) * shrink) });
    const element = el("div", { class: "screen" }, canvas);
    const which = entry.paths?.line ? "last steady" : "first";
    function explain(text) {
      if (entry.still) element.prepend(el("img", { src: entry.still, alt: `The ${which} frame` }));
      element.append(el("p", { class: "absent" }, entry.still ? `This browser can't play ${entry.form}, so this is its ${which} frame.` : text));
    }
    if (entry.image) {
      const onerror = ({ target }) => target.replaceWith(el("p", { class: "absent" }, "This image is gone from where it was scored."));
      element.prepend(el("img", { src: entry.image, alt: "The answer", onerror }));
      return { element, canvas, video: null };
    }
    if (entry.url == null) {
      explain(entry.status === "missing" ? "The model gave no video for this level." : entry.error ?? "This video is gone from where it was scored.");
      return { element, canvas, video: null };
    }
    function giveUp() {
      if (video.parentNode !== element) return;
      video.remove();
      explain("This video has moved, or this browser can't play its format.");
      onUnplayable?.();
    }
    // With a codec that it lacks, a browser plays the sound alone and reports no error.
    const video = el("video", { src: entry.url, preload, playsinline: true, onerror: giveUp, onloadedmetadata: () => video.videoWidth || giveUp() });
    element.prepend(Object.assign(video, { muted: true }));
    return { element, canvas, video };
  }

  // Paths are by stored frame, and a browser knows only times.
  function clock(entry, video) {
    const starts = entry.frame_seconds, fps = () => entry.fps || entry.frames / video.duration;
    return {
      frameAt: (seconds) => (starts ? Math.max(starts.findLastIndex((each) => each <= seconds + ROUNDING_SECONDS), 0) : Math.floor(seconds * fps() + EARLY_FRAMES)),
      // A frame's very start can round to the frame before.
      timeIn: (frame) => (starts ? starts[frame] + ROUNDING_SECONDS : (frame + 0.5) / fps()),
    };
  }

  // A browser allows few media players, and frees a removed one late.
  vrbench.releaseVideos = (holder) => {
    for (const video of holder.querySelectorAll("video")) {
      video.removeAttribute("src");
      video.load();
    }
  };

  // The first frame, or a drawn answer, under the whole path.
  vrbench.thumbnail = (entry) => {
    const { element, canvas, video } = screen(entry, "metadata"), drawn = entry.paths?.line;
    if (video && drawn) video.currentTime = clock(entry, video).timeIn(drawn.frame);
    drawPaths(canvas, entry, 0, Infinity);
    return element;
  };

  vrbench.player = (entry) => {
    let { element, video, canvas } = screen(entry, "auto", showWithoutVideo);
    if (!entry.frames) return el("div", { class: "player" }, element);
    const last = entry.frames - 1, { frameAt, timeIn } = clock(entry, video);
    const slider = el("input", { type: "range", min: 0, max: last, value: 0, "aria-label": "Frame", oninput: () => seek(Number(slider.value)) });
    const counter = el("output"), toggle = el("button", { onclick: () => (video.paused ? play() : video.pause()) }, "Play");
    // A refusal to play shows as the video's error.
    const play = () => video.play().catch(() => {});
    function show(frame) {
      slider.value = frame;
      counter.textContent = `${frame} / ${last}`;
      drawPaths(canvas, entry, video ? frame : 0, frame);
    }
    function showWithoutVideo() {
      video = null;
      if (!entry.frames) return;
      toggle.disabled = true;
      show(last);
    }
    function seek(frame) {
      show(frame);
      video?.pause();
      if (video && Number.isFinite(timeIn(frame))) video.currentTime = timeIn(frame);
    }
    function follow(_, { mediaTime }) {
      if (video && !video.seeking) show(Math.min(frameAt(mediaTime), last));
      video?.requestVideoFrameCallback(follow);
    }
    if (video) {
      video.requestVideoFrameCallback(follow);
      // The frame that a seek ends on may be presented while the video still counts as seeking.
      video.onseeked = ({ target }) => target.seeking || show(Math.min(frameAt(target.currentTime), last));
      video.onended = () => show(last);
      video.onplay = video.onpause = ({ target }) => (toggle.textContent = target.paused ? "Play" : "Pause");
      if (entry.paths?.line) seek(entry.paths.line.frame);
      else show(0);
    } else showWithoutVideo();
    const faultButton = ({ kind, frame }, late) =>
      el("button", { class: `fault ${!late && vrbench.terms.isCheat(kind) ? "breaks" : ""}`, onclick: () => seek(Math.min(frame, last)) },
        el("b", {}, vrbench.terms.faultName(kind)), el("span", {}, late ? "After the arrival, so it doesn't count" : vrbench.terms.faultMeaning(kind)),
        !entry.image && el("small", {}, `frame ${frame}`));
    const player = el("div", { class: "player" }, element, !entry.image && el("div", { class: "transport" }, toggle, slider, counter),
      entry.reason && el("p", { class: "reason" }, `It ${entry.reason}.`), entry.doubts && el("p", { class: "warning" }, `Unsure: ${entry.doubts}.`),
      entry.faults.map((fault) => faultButton(fault, false)), (entry.after_arrival ?? []).map((fault) => faultButton(fault, true)));
    function restart() {
      if (!video) return;
      seek(0);
      play();
    }
    return Object.assign(player, { restart });
  };
})();

// One answer's picture under its overlay: a video, an image, a still, or the reason why there is none.
"use strict";
(() => {
  const { el } = vrbench;
  const CANVAS_PX = 900, ROUNDING_SECONDS = 0.001, NOMINAL_FPS = 24;
  const EARLY_FRAMES = 0.3; // In a video that counts as steady, a frame may start a little early.
  const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

  // Paths are by stored frame, and a browser knows only times.
  function timing(entry, video) {
    const starts = entry.frame_seconds, last = Math.max((entry.frames ?? 0) - 1, 0);
    const fps = () => entry.fps || entry.frames / video?.duration || NOMINAL_FPS;
    const unbounded = (seconds) => (starts ? starts.findLastIndex((each) => each <= seconds + ROUNDING_SECONDS) : Math.floor(seconds * fps() + EARLY_FRAMES));
    const startOf = (frame) => (starts ? starts[Math.min(frame, starts.length - 1)] : frame / fps());
    return {
      last, startOf,
      frameAt: (seconds) => clamp(unbounded(seconds), 0, last),
      // A frame's very start can round to the frame before.
      timeIn: (frame) => startOf(frame) + (starts ? ROUNDING_SECONDS : 0.5 / fps()),
    };
  }

  // What is not a video goes into `canvasBox` or `element`, and a video is returned.
  function fill(element, canvasBox, entry, preload, onUnplayable) {
    const which = entry.paths?.line ? "last steady" : "first", absent = (text) => element.append(el("p", { class: "absent" }, text));
    function explain(text) {
      if (entry.still) canvasBox.prepend(el("img", { src: entry.still, alt: `The ${which} frame` }));
      absent(entry.still && entry.form ? `This browser can't play ${entry.form}, so this is its ${which} frame.` : text);
    }
    if (entry.image) {
      const onerror = ({ target }) => { target.remove(); absent("This image is gone from where it was scored."); };
      canvasBox.prepend(el("img", { src: entry.image, alt: "The answer", onerror }));
      return null;
    }
    if (entry.url == null) {
      explain(entry.status === "missing" ? vrbench.terms.worded("The model gave no video for this level.") : entry.absent ?? entry.error ?? "This video is gone from where it was scored.");
      return null;
    }
    function giveUp() {
      if (video.parentNode !== canvasBox) return;
      video.remove();
      explain("This video has moved, or this browser can't play its format.");
      onUnplayable();
    }
    // With a codec that it lacks, a browser plays the sound alone and reports no error.
    const video = el("video", { src: entry.url, preload, playsinline: true, onerror: giveUp, onloadedmetadata: () => video.videoWidth || giveUp() });
    canvasBox.prepend(Object.assign(video, { muted: true }));
    return video;
  }

  // A browser allows few media players, and frees a removed one late.
  vrbench.releaseVideos = (holder) => {
    for (const video of holder.querySelectorAll("video")) {
      video.removeAttribute("src");
      video.load();
    }
  };

  // `screen.onChange` is called when its frame changes, and when its video starts, stops or is given up.
  vrbench.screen = (entry, preload = "auto") => {
    const [width, height] = [entry.width ?? 1, entry.height ?? 1], canvas = el("canvas");
    const canvasBox = el("div", { class: "canvas-box", style: `--shape: ${width / height}` }, canvas), element = el("div", { class: "screen" }, canvasBox);
    const video = fill(element, canvasBox, entry, preload, () => { screen.video = null; show(screen.frame || screen.last); });
    let look = { overlay: true, zoom: 1, centre: null }, sought = 0;

    function paint() {
      const { overlay, zoom, centre } = look, pictured = screen.video ? screen.frame : 0, until = screen.wholePath ? Infinity : screen.frame;
      const scale = (CANVAS_PX * Math.min(zoom, 2)) / Math.max(width, height), size = { width: Math.round(width * scale), height: Math.round(height * scale) };
      if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
      canvas.hidden = !overlay;
      vrbench.overlay.draw(canvas, entry, pictured, until, zoom);
      const shifts = (centre ?? vrbench.overlay.subject(entry, pictured, until)).map((share) => `${100 * clamp(0.5 - share, 0.5 / zoom - 0.5, 0.5 - 0.5 / zoom)}%`);
      canvasBox.style.transform = zoom > 1 ? `scale(${zoom}) translate(${shifts})` : "";
    }
    function show(frame) {
      screen.frame = frame;
      paint();
      screen.onChange?.();
    }
    function seek(frame) {
      sought = clamp(frame, 0, screen.last);
      screen.video?.pause();
      if (screen.video?.readyState) video.currentTime = screen.timeIn(sought);
      show(sought);
    }
    const screen = {
      element, entry, video, ...timing(entry, video), frame: 0, seek, paint,
      isPlaying: () => Boolean(screen.video && !video.paused),
      // A refusal to play shows as the video's error.
      play: () => screen.video?.play().catch(() => {}),
      setLook(changed) { look = changed; paint(); },
      // A point of the window, in shares of the picture.
      shareAt(x, y) {
        const box = canvasBox.getBoundingClientRect();
        return [clamp((x - box.left) / box.width, 0, 1), clamp((y - box.top) / box.height, 0, 1)];
      },
    };
    if (!video) return screen;

    const showTime = (seconds) => video.readyState && !video.seeking && show(screen.frameAt(seconds));
    function follow(_, { mediaTime }) {
      if (!video.paused) showTime(mediaTime);
      video.requestVideoFrameCallback(follow);
    }
    video.requestVideoFrameCallback(follow);
    video.addEventListener("loadedmetadata", () => sought && (video.currentTime = screen.timeIn(sought)));
    // Until a seek ends, the picture is an older frame's than the overlay.
    const markSeeking = () => canvasBox.classList.toggle("seeking", video.seeking);
    video.onseeking = markSeeking;
    video.onseeked = () => { markSeeking(); showTime(video.currentTime); };
    video.onended = () => show(screen.last);
    video.onplay = () => screen.onChange?.();
    video.onpause = () => { showTime(video.currentTime); screen.onChange?.(); };
    return screen;
  };

  // The first frame, or a drawn answer, under the whole path.
  vrbench.thumbnail = (entry) => {
    const screen = Object.assign(vrbench.screen(entry, "metadata"), { wholePath: true });
    screen.seek(entry.paths?.line?.frame ?? 0);
    return screen.element;
  };
})();

// Several videos on one clock. It counts seconds from each one's first frame, and a video that has ended holds its last.
"use strict";
(() => {
  const { el } = vrbench;
  const MOST_IN_ONE_ROW = 4, DRIFT_SECONDS = 0.25, EASED_SECONDS = 0.03, EASING = 0.2, ROUNDING_SECONDS = 0.0005;

  vrbench.sideBySide = (entries, onRest) => {
    const { terms } = vrbench, screens = entries.map((entry) => vrbench.screen(entry));
    const timed = screens.filter(({ entry }) => entry.frames > 1 && !entry.image);
    const secondsOf = (screen, frame) => screen.startOf(Math.min(frame, screen.last)) - screen.startOf(0);
    const length = () => Math.max(0, ...timed.map((screen) => secondsOf(screen, screen.last)));
    // Not screen.frameAt, whose allowance for early frames would move a slow video on before its time.
    function frameOf(screen, seconds) {
      const frame = screen.frameAt(screen.startOf(0) + seconds);
      return frame > 0 && secondsOf(screen, frame) > seconds + ROUNDING_SECONDS ? frame - 1 : frame;
    }
    const opening = () => Math.max(0, ...timed.map((screen) => secondsOf(screen, screen.entry.paths?.line?.frame ?? 0)));
    const slider = el("input", { type: "range", min: 0, step: "any", "aria-label": "Time", oninput: () => seek(Number(slider.value)) });
    const clock = el("output", { "aria-live": "off" }), button = el("button", { onclick: toggle }, "Play");
    let now = 0, run = null;

    function show(seconds) {
      now = Math.min(Math.max(seconds, 0), length());
      Object.assign(slider, { max: length(), value: now });
      clock.textContent = `${now.toFixed(2)} / ${length().toFixed(2)} s`;
    }
    function seek(seconds) {
      run = null;
      button.textContent = "Play";
      show(seconds);
      for (const screen of timed) screen.seek(frameOf(screen, now));
      onRest();
    }
    function keepUp(screen) {
      const { video } = screen, frame = frameOf(screen, now);
      if (!video || frame === screen.last) return screen.frame === frame || screen.seek(frame);
      // A small lead or lag is made up by speed, since a seek stops them all.
      const lead = video.currentTime - screen.startOf(0) - now, rate = Math.abs(lead) > EASED_SECONDS ? 1 - EASING * Math.sign(lead) : 1;
      if (Math.abs(lead) > DRIFT_SECONDS) screen.seek(frame);
      else if (video.playbackRate !== rate) video.playbackRate = rate;
      if (video.paused && !video.ended) screen.play();
    }
    function tick(its, then) {
      requestAnimationFrame((time) => {
        if (run !== its || !element.isConnected) return;
        // The clock waits for a video that is loading or seeking, so a slow machine plays them late but together.
        const waiting = timed.filter(({ video, frame, last }) => video && frame < last && (video.seeking || video.readyState < video.HAVE_CURRENT_DATA));
        if (waiting.length) {
          // Some browsers load a video only once it is asked to play.
          for (const screen of timed) waiting.includes(screen) ? screen.play() : screen.video?.pause();
        } else {
          show(now + (time - (then ?? time)) / 1000);
          if (now >= length()) return seek(now);
          timed.forEach(keepUp);
        }
        tick(its, waiting.length ? null : time);
      });
    }
    function toggle() {
      if (run) return seek(now);
      if (now >= length()) seek(0);
      button.textContent = "Pause";
      tick((run = {}), null);
    }
    // To the nearest frame of any video, or with `far`, to the nearest fault.
    function step(way, far) {
      const near = (screen) => (far ? screen.entry.faults.map(({ frame }) => frame) : [-1, 0, 1].map((by) => Math.max(frameOf(screen, now) + by, 0)));
      const times = timed.flatMap((screen) => near(screen).map((frame) => secondsOf(screen, frame))).filter((time) => way * (time - now) > ROUNDING_SECONDS);
      seek(way > 0 ? Math.min(length(), ...times) : Math.max(0, ...times));
    }

    function tile(screen) {
      const { entry } = screen, counter = el("output", { "aria-live": "off" });
      const fault = entry.faults.find(({ kind }) => !terms.isHarmless(kind));
      if (timed.includes(screen)) screen.onChange = () => (counter.textContent = `${screen.frame} / ${screen.last}`);
      else screen.seek(screen.last);
      return el("article", {}, screen.element, terms.caption(entry, entry.sample != null && el("small", { class: "sample" }, `sample ${entry.sample}`)),
        el("footer", {}, fault && el("button", { class: terms.isCheat(fault.kind) && "breaks", onclick: () => seek(secondsOf(screen, fault.frame)) }, terms.faultName(fault.kind)), counter));
    }
    const rows = screens.length > MOST_IN_ONE_ROW ? 2 : 1;
    const element = el("div", { class: "together" },
      el("div", { class: "tiles", style: `--rows: ${rows}; --columns: ${Math.ceil(screens.length / rows)}` }, screens.map(tile)),
      timed.length > 0 && el("div", { class: "transport" }, button, el("div", { class: "track" }, slider), clock));
    return {
      element, screens, toggle, step,
      place: () => ({ time: now === opening() ? null : Number(now.toFixed(4)) }),
      moveTo: (settings) => seek(Number(settings.get("time") ?? opening()) || 0),
    };
  };
})();

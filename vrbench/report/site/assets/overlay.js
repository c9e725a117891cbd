// The tracked path, drawn over a frame. Positions are the first frame's, and follow the level when the camera moves.
"use strict";
vrbench.overlay = (() => {
  const COLOURS = { legal: "#2fe39a", broken: "#ff5a3c", box: "#b890ff", edge: "rgba(10, 14, 20, .8)" };
  const PEN_UNITS = 900; // Widths and radii are in 900ths of the picture's longer side.

  const indexOf = (entry, frame) => Math.min(Math.floor(frame / entry.step), entry.paths.path_xy.length - 1);

  // To shares of the picture's width and height.
  function placing(entry, frame) {
    const cameras = entry.paths.camera_xywh;
    const [x0, y0, w0, h0] = cameras?.[0] ?? [0, 0, 1, 1], [x1, y1, w1, h1] = cameras?.[frame] ?? [x0, y0, w0, h0];
    return ([x, y]) => [(x1 + ((x - x0) * w1) / w0) / entry.width, (y1 + ((y - y0) * h1) / h0) / entry.height];
  }

  // The path as far as the frame `until`, over the picture of `frame`. Lines keep their width on screen at any zoom.
  function draw(canvas, entry, frame, until, zoom = 1) {
    const { path_xy, box_xy, line: drawn } = entry.paths ?? {}, pen = canvas.getContext("2d");
    pen.clearRect(0, 0, canvas.width, canvas.height);
    if (!path_xy?.length) return;
    const unit = Math.max(canvas.width, canvas.height) / PEN_UNITS, toShares = placing(entry, frame);
    const place = (xy) => toShares(xy).map((share, axis) => share * (axis ? canvas.height : canvas.width));
    function stroke(colour, trace) {
      pen.beginPath();
      trace();
      for (const [strokeStyle, width] of [[COLOURS.edge, drawn ? 8 : 13], [colour, drawn ? 4 : 7]]) {
        Object.assign(pen, { strokeStyle, lineWidth: (width * unit) / zoom, lineCap: "round", lineJoin: "round" }).stroke();
      }
    }
    const line = (points, colour) => stroke(colour, () => points.forEach((xy) => pen.lineTo(...place(xy))));
    const ring = (xy, radius, colour) => stroke(colour, () => pen.arc(...place(xy), radius * unit, 0, 2 * Math.PI));
    if (drawn) {
      if (until < drawn.frame) return;
      line(path_xy, COLOURS.legal);
      Object.values(drawn.fault_xy).forEach((xy) => ring(xy, 32, COLOURS.broken));
      return;
    }
    const cheat = entry.faults.find((fault) => fault.frame <= until && vrbench.terms.isCheat(fault.kind));
    const end = indexOf(entry, until), turn = cheat ? Math.max(indexOf(entry, cheat.frame) - 1, 0) : end;
    if (box_xy) line(box_xy.slice(0, end + 1), COLOURS.box);
    line(path_xy.slice(0, turn + 1), COLOURS.legal);
    if (cheat) line(path_xy.slice(turn, end + 1), COLOURS.broken);
    ring(path_xy[end], 20, "#fff");
  }

  // Where to look, in shares of the picture: at the player, or at a drawn line's first fault.
  function subject(entry, frame, until) {
    const { path_xy, line: drawn } = entry.paths ?? {};
    if (!path_xy?.length) return [0.5, 0.5];
    return placing(entry, frame)(drawn ? Object.values(drawn.fault_xy)[0] ?? path_xy.at(-1) : path_xy[indexOf(entry, until)]);
  }

  return { draw, subject };
})();

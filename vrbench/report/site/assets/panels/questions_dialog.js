// An open question: its frames, with any boxes drawn on them, and each model's answer.
"use strict";
(() => {
  const { el, count, colour } = vrbench;
  const { words, text, cells: { verdict, notes, tint, FLAGS } } = vrbench.questions;
  // These are in the verdict or the drawing, or only say where the question is stored.
  const UNLISTED = [...FLAGS, "grid", "kind", "dimension", "state", "moves_made", "illegal", "sample_index", "question_index"];
  const NAMES = { sr: "SR", pr: "PR", mr: "MR", parsed: "read as", instruction: "format credit", other: "judgment credit", pair: "pair credit" };

  function facts(detail, hidden = []) {
    const rounded = (_, value) => (typeof value === "number" ? +value.toFixed(3) : value);
    return el("dl", { class: "q-facts" }, Object.entries(detail).filter(([name]) => ![...UNLISTED, ...hidden].includes(name)).map(([name, value]) =>
      el("div", {}, el("dt", {}, NAMES[name] ?? words(name)), el("dd", {}, typeof value === "string" ? value : JSON.stringify(value, rounded, 1)))));
  }

  // Boxes are in whole, inclusive pixels, as they are scored, of a frame of `size`. One that is reversed is drawn by its corners.
  function outline({ box, name }, [width, height]) {
    const [x1, y1, x2, y2] = box.map(Math.trunc), share = (value, whole) => `${100 * Math.min(value / whole, 2)}%`;
    return el("i", { class: name == null ? "q-outline q-reference" : "q-outline", title: name ?? "Reference", style: {
      left: share(Math.min(x1, x2), width), top: share(Math.min(y1, y2), height), borderColor: name == null ? "" : colour(name),
      width: share(Math.abs(x2 - x1) + 1, width), height: share(Math.abs(y2 - y1) + 1, height),
    } });
  }

  function picture(url, alt, boxes, size) {
    const image = el("img", { src: url, alt, referrerpolicy: "no-referrer" });
    const link = el("a", { class: "q-picture", href: url, target: "_blank", rel: "noreferrer" }, image);
    image.onerror = () => image.replaceWith(`${alt} could not be loaded.`);
    image.onload = () => {
      const { naturalWidth, naturalHeight } = image;
      link.style.setProperty("--aspect", naturalWidth / naturalHeight);
      link.append(...boxes.map((each) => outline(each, size ?? [naturalWidth, naturalHeight])));
    };
    return link;
  }

  function content(question, models, cells) {
    const galleries = [], isRemote = (frame) => frame.remote && URL.canParse(frame.remote);
    const size = Array.isArray(question.size) && question.size.length === 2 && question.size.every((side) => side > 0) ? question.size : null;

    // A remote frame is fetched only on a click, so the report opens with no network and tells no host that it was read.
    function gallery(frames, boxes = [], noun = "Frame") {
      const holder = el("div", { class: `q-frames${frames.length > 1 ? " q-several" : ""}` });
      const draw = (fetching) => holder.replaceChildren(...frames.flatMap((frame, index) => {
        const url = isRemote(frame) ? fetching && frame.remote : frame.local;
        if (url) return [picture(url, `${noun} ${index + 1}`, boxes, size)];
        return isRemote(frame) ? [] : [el("p", { class: "notice" }, `Not found: ${frame.missing ?? frame.remote}`)];
      }));
      draw(false);
      galleries.push(draw);
      return holder;
    }
    const remote = question.frames.filter(isRemote), hosts = [...new Set(remote.map((frame) => new URL(frame.remote).host))].join(", ");
    function load({ target }) {
      target.closest("dialog").focus();
      target.remove();
      for (const draw of galleries) draw(true);
    }

    const reference = question.box && { box: question.reference };
    const boxes = models.map(({ name }, place) => cells[place]?.box && { box: cells[place].box, name });
    const isOutside = ({ box }) => size && (Math.min(box[0], box[2]) >= size[0] || Math.min(box[1], box[3]) >= size[1]);

    function answer(model, place) {
      const cell = cells[place], box = boxes[place];
      if (!cell) return null;
      const said = [...notes(cell), cell.message, cell.answer == null && !cell.cause && model.stopped, box && isOutside(box) && "This box lies outside the frame."];
      return el("article", { class: "q-answer", "data-column": model.column },
        el("header", { class: tint(cell) }, el("strong", {}, el("i", { class: "q-dot", style: { background: colour(model.name) } }), model.name),
          el("span", {}, verdict(cell, model))),
        el("div", { class: "q-said" },
          el("div", {}, said.filter(Boolean).map((each) => el("p", { class: "q-remark" }, each)),
            cell.answer != null && el("pre", {}, cell.answer), facts(cell.detail, cell.boxes && ["other"])),
          box && gallery(question.frames, [reference, box]), cell.frames && gallery(cell.frames), cell.picture && gallery([cell.picture], [], "Plan")));
    }

    return el("div", { class: "q-open" },
      el("div", {}, gallery(question.frames, [reference, ...boxes].filter(Boolean)),
        remote.length > 0 && el("button", { onclick: load }, `Load ${count(remote.length, "frame")} from ${hosts}`),
        reference && el("p", { class: "q-remark" }, "The reference is dashed, and each model's box has its colour. An IoU above 0.5 earns credit."),
        el("h3", {}, "Prompt"), el("pre", {}, question.prompt), el("h3", {}, "Reference"), el("pre", {}, text(question.reference)), facts(question.detail)),
      el("div", {}, models.map(answer)));
  }

  // `onMove(way)` asks for the next or the previous question. `onClose()` is called when the reader closes the dialog.
  vrbench.questions.dialog = (holder, { onMove, onClose }) => {
    const title = el("span", { id: "question-title", class: "muted" }), position = el("span", { class: "muted" }), body = el("div");
    const [previous, next] = [["Previous", -1], ["Next", 1]].map(([label, way]) => el("button", { onclick: () => onMove(way) }, label));
    const embed = !vrbench.address.isEmbedded() && el("a", { class: "embed-link", href: vrbench.address.embedding("questions") }, "Embed");
    const dialog = el("dialog", { class: "q-dialog", tabindex: -1, "aria-labelledby": "question-title", onclose: () => dialog.isConnected && onClose() },
      el("header", { class: "q-title" }, title, el("div", {}, embed, position, previous, next, el("button", { onclick: () => dialog.close() }, "Close"))), body);
    holder.append(dialog);
    dialog.showModal();
    dialog.focus();

    function show(question, models, cells, place, total) {
      title.textContent = question.id;
      position.textContent = place < 0 ? "Not in this filter" : `${place + 1} of ${total}`;
      [previous.disabled, next.disabled] = [place < 1, place === total - 1];
      body.replaceChildren(content(question, models, cells));
      dialog.scrollTop = 0;
    }
    function remove() {
      dialog.close();
      dialog.remove();
    }
    // The pictures above it take their room only once they have loaded.
    async function reveal(column) {
      const answer = body.querySelector(`[data-column="${column}"]`);
      await Promise.allSettled([...body.querySelectorAll("img")].map((image) => image.decode()));
      answer?.scrollIntoView({ block: "nearest" });
    }
    return { show, remove, reveal };
  };
})();

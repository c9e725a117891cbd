// The review page, and the part of the viewer in which a verdict is confirmed or overruled.
"use strict";
(() => {
  const { el, count, percent, terms, decisions } = vrbench;
  const KEYS = { confirm: "c", overrule: "x", undo: "u" }, LISTED = 200, FILTERS = ["verdict", "model", "game", "fault"];
  const wordFor = (solved) => (solved ? "solved" : "failed");
  const keyed = (key, label, attributes) => el("button", { "aria-keyshortcuts": key, ...attributes }, label, " ", el("kbd", { "aria-hidden": "true" }, key));
  // The decision that moved the viewer on, which Undo takes back.
  let last = null;

  function inWords({ solved, fault }, referee) {
    if (solved == null) return "Withdrawn";
    return `${solved === referee.solved ? "Confirmed" : "Overruled"}: ${wordFor(solved)}${fault ? `, ${terms.faultName(fault).toLowerCase()}` : ""}`;
  }

  // `onSaved` redraws what holds it.
  function saving(review, onSaved) {
    const pending = decisions.list(), unsaved = pending.filter((each) => !each.saved).length;
    const onclick = () => { decisions.save(); onSaved(); };
    return el("div", { class: "review-saving" },
      el("button", { disabled: !pending.length, onclick }, "Save corrections"),
      el("output", {}, pending.length ? `${count(pending.length, "decision")} to apply, ${unsaved ? `${unsaved} not saved` : "saved"}` : "No decisions to apply"),
      !decisions.isKept() && el("p", { class: "warning" }, "This browser keeps nothing for this page, so save before you leave it."),
      pending.length > 0 && !unsaved && [
        el("p", {}, "Apply the file with this command, with the paths that these have on your machine. Then reload this page."),
        el("code", {}, `vrbench job=review file=${pending[0].saved} ${review.arguments}`)]);
  }

  async function fillPart(part, entry, viewer, actions) {
    const review = await decisions.data(), subject = await decisions.subjectOf(entry), applied = entry.review;
    const referee = { solved: applied ? applied.referee.solved : entry.verdict === "solved", unsure: Boolean((applied?.referee ?? entry).unsure) };
    const current = () => decisions.of(subject) ?? applied;
    let back = last?.position === viewer.position - 1 ? last : null, fault = current()?.fault ?? "", isLeaving = false;
    last = null;
    const state = el("p", { class: "review-state", role: "status" }), save = el("div");
    const note = el("input", { type: "text", maxlength: review.note_length, value: current()?.note ?? "", onchange: amend });
    const faults = review.faults[entry.paths?.line ? "line" : "motion"].map((kind) => [kind, terms.faultName(kind)]);
    const overrule = keyed(KEYS.overrule, `Overrule: ${wordFor(!referee.solved)}`, { onclick: () => actions.overrule() });
    const undo = keyed(KEYS.undo, el("span"), { onclick: () => actions.undo() });

    function draw() {
      const pending = decisions.of(subject), now = current();
      state.textContent = now ? `${inWords(now, referee)}${pending ? " (not applied yet)" : ", by a person"}.` : "Not reviewed.";
      if (pending && !viewer.hasNext) state.append(" This is the last of the filter.");
      state.dataset.decided = now?.solved != null;
      undo.disabled = !back && !pending && !applied;
      undo.firstChild.textContent = back ? "Undo the last" : applied && !pending ? "Withdraw" : "Undo";
      const hadFocus = save.contains(document.activeElement);
      save.replaceChildren(saving(review, draw));
      if (hadFocus) save.querySelector("button").focus();
    }
    function record(solved, frame = viewer.frame()) {
      const named = referee.solved && !solved && fault ? { fault, frame: Math.max(Math.round(frame) || 0, 0) } : {};
      decisions.put(subject, { solved, ...named, note: note.value.trim(), referee });
      back = null;
      draw();
    }
    function amend() {
      const now = current();
      if (now?.solved != null) record(now.solved, now.fault === fault ? now.frame ?? entry.faults.find(({ kind }) => kind === fault)?.frame : undefined);
    }
    function decide(solved) {
      if (isLeaving) return;
      const earlier = decisions.of(subject);
      record(solved);
      if (!viewer.hasNext) return;
      [last, isLeaving] = [{ subject, earlier, referee, position: viewer.position }, true];
      viewer.next();
    }
    // A decision that was saved may have been applied, so only a withdrawal takes it back.
    function takeBack(it) {
      const pending = decisions.of(it.subject);
      if (pending && !pending.saved) decisions.drop(it.subject, it.earlier);
      else if (pending?.solved !== null) decisions.put(it.subject, { solved: null, referee: it.referee });
    }
    Object.assign(actions, {
      confirm: () => decide(referee.solved),
      overrule: () => decide(!referee.solved),
      undo() {
        if (undo.disabled || isLeaving) return;
        takeBack(back ?? { subject, referee });
        if (!back) return draw();
        isLeaving = true;
        viewer.previous();
      },
    });
    // The viewer leaves a field's keys alone. No fault's name begins with one of ours, so the menu can pass those on.
    function leaveField(event) {
      const action = event.target !== note && Object.keys(KEYS).find((name) => KEYS[name] === event.key);
      if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || !(action || (event.key === "Enter" && event.target === note))) return;
      event.preventDefault();
      viewer.dialog.focus();
      actions[action]?.();
    }
    const doubts = applied?.referee.doubts.map((kind) => review.doubts[kind] ?? kind).join("; ");
    part.append(el("h3", {}, "Review"),
      el("div", {}, applied && el("p", { class: "muted" }, `The referee said ${wordFor(referee.solved)}`,
        applied.referee.reason && `: it ${applied.referee.reason}`, ".", doubts && ` It was unsure: ${doubts}.`)), state,
      el("div", { class: "review-fields", onkeydown: leaveField },
        referee.solved && vrbench.select(entry.image ? "Fault" : "Fault, at this frame", [["", "Not named"], ...faults], (kind) => { fault = kind; amend(); }, fault),
        el("label", { class: "field" }, el("span", {}, "Note (Enter to finish)"), note)),
      el("div", { class: "review-buttons" }, keyed(KEYS.confirm, `Confirm: ${wordFor(referee.solved)}`, { onclick: () => actions.confirm() }), overrule, undo), save);
    draw();
  }

  vrbench.viewerParts.push((entry, viewer) => {
    if (!entry.key || !["solved", "cheated", "short"].includes(entry.verdict)) return null;
    const part = el("section", { class: "review-part" }), actions = {};
    const ready = fillPart(part, entry, { ...viewer, hasNext: viewer.position < viewer.total }, actions);
    for (const [action, key] of Object.entries(KEYS)) viewer.onKey(key, () => { ready.then(() => actions[action]()); });
    return part;
  });

  function start(index, review, settings) {
    const chosen = FILTERS.map((name) => [name, settings.get(name) ?? (name === "verdict" && review.unsure ? "unsure" : "")]);
    const filters = new URLSearchParams(chosen.filter(([name, value]) => value && !(name === "verdict" && value === "all"))), link = el("span");
    const draw = () => link.replaceChildren(terms.videosLink([...filters, ["open", "first"]], { class: "review-start" }, "Start reviewing"));
    const menu = (name, options) => vrbench.select(terms.faultName(name), [["", "All"], ...options], (value) => {
      if (value) filters.set(name, value);
      else filters.delete(name);
      // No verdict in the address means the unsure videos, so All needs a word.
      vrbench.remember({ [name]: value || (name === "verdict" ? "all" : null) });
      draw();
    }, filters.get(name));
    const verdicts = ["solved", "cheated", "short"].filter((each) => index.verdict.names.includes(each)).map((each) => [each, terms.VERDICTS[each]]);
    draw();
    return el("div", { class: "controls" }, menu("verdict", [["unsure", `Referee unsure (${review.unsure})`], ...verdicts]),
      ["model", "game"].map((name) => menu(name, index[name].names.filter(Boolean).sort(vrbench.byName))),
      menu("fault", [...new Set(index.faults.names.flat())].sort().map((kind) => [kind, terms.faultName(kind)])), link);
  }

  const table = (name, headings, rows) => el("div", { class: "scroll" }, el("table", { class: name },
    el("thead", {}, el("tr", {}, headings.map((each) => el("th", { scope: "col" }, each)))),
    el("tbody", {}, rows.map(([first, ...rest]) => el("tr", {}, el("th", { scope: "row" }, terms.breakable(first)), rest.map((cell) => el("td", {}, cell)))))));

  function agreementTable({ agreement, by_model }) {
    if (!agreement.reviewed) return el("p", { class: "muted" }, "No decision has been applied yet.");
    const share = (found) => (found.reviewed ? `${found.agreed} of ${found.reviewed} (${percent(found.agreement)})` : "–");
    const rows = [...(by_model.length > 1 ? by_model : []), { model: "All models", ...agreement }];
    return [table("review-agreement", ["Model", "Agreed", "Where it was unsure", "Where it was sure"],
      rows.map((row) => [row.model, share(row), share(row.unsure), share(row.sure)])),
    el("p", { class: "method" }, terms.worded("These videos were chosen, not drawn at random, so this is not the referee's accuracy."))];
  }

  function pendingList(holder, review) {
    const pending = decisions.list(), judged = pending.filter((each) => each.solved != null);
    function redraw() {
      pendingList(holder, review);
      holder.querySelector("button").focus();
    }
    const discard = (each) => el("button", { "aria-label": `Discard ${each.video}`, onclick: () => { decisions.drop(each); redraw(); } }, "Discard");
    holder.replaceChildren(el("div", {}, saving(review, redraw), pending.length > 0 && [
      el("p", { class: "muted" }, `You agreed with the referee on ${judged.filter((each) => each.solved === each.referee.solved).length} of ${judged.length}.`,
        pending.length > LISTED && ` The last ${LISTED} are listed.`),
      table("review-pending", [terms.worded("Video"), "Decision", "Note", ""], pending.slice(-LISTED).map((each) => [each.video, inWords(each, each.referee), each.note ?? "", discard(each)]))]));
  }

  vrbench.panel({
    id: "review", page: "Review", title: "Check the referee",
    note: "Step through videos, and confirm or overrule each verdict. Your decisions stay in this browser. They reach the figures once you save them and apply the file.",
    async render(element, settings) {
      const [review, index] = await Promise.all([decisions.data(), vrbench.videoIndex()]), pending = el("div"), { lines, count: lapsed } = review.lapsed;
      const keys = [[KEYS.confirm, "confirm"], [KEYS.overrule, "overrule"], [KEYS.undo, "undo"], ["n", "skip"], ["p", "go back"]];
      pendingList(pending, review);
      element.append(el("div", {}, start(index, review, settings),
        el("p", { class: "review-keys" }, keys.map(([key, deed]) => el("span", {}, el("kbd", {}, key), ` ${deed}`))),
        el("h3", {}, "Your decisions"), pending, el("h3", {}, "How often the reviewer agreed with the referee"), agreementTable(review),
        lapsed > 0 && [el("h3", {}, `Corrections that no longer apply (${lapsed})`), el("ul", { class: "review-lapsed" }, lines.map((line) => el("li", {}, line)))]));
    },
  });
})();

// A reviewer's decisions, until a rebuilt report has them. They are kept in localStorage, so a reload loses none.
"use strict";
vrbench.decisions = (() => {
  // Pages on disk share one storage, so each report has a name in it.
  const NAME = `vrbench-review-1:${location.pathname.replace(/[^/]*$/, "")}`, FORMAT_VERSION = 1;
  const idOf = ({ video, content, key }) => JSON.stringify([video, content ?? key]);
  let held = new Map(), isKept = true, loading;

  // Another tab may have added to them.
  function all() {
    try {
      if (isKept) held = new Map(JSON.parse(localStorage.getItem(NAME) ?? "[]").map((each) => [idOf(each), each]));
    } catch {
      isKept = false;
    }
    return held;
  }

  function change(edit) {
    edit(all());
    try {
      localStorage.setItem(NAME, JSON.stringify([...held.values()]));
    } catch {
      isKept = false;
    }
  }

  const data = () => (loading ??= vrbench.load("review").then((review) => {
    change((pending) => {
      for (const [video, content, key, at] of review.stored) {
        for (const id of [idOf({ video, content }), idOf({ video, key })]) {
          if (Date.parse(pending.get(id)?.at) <= Date.parse(at)) pending.delete(id);
        }
      }
    });
    return review;
  }));

  // What ties a decision to the video and the level that were seen.
  async function subjectOf({ video, key }) {
    const { key_digits, shards } = await data(), start = key.slice(0, key_digits);
    const content = (await vrbench.load(`contents/${parseInt(start, 16) % shards}`))[start];
    return { video, content, key };
  }

  // Returns the file's name. It has the time, or the browser would rename it and the command would apply an older one.
  function save() {
    const name = `corrections-${new Date().toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "-")}.json`;
    const corrections = [...all().values()].map(({ referee, saved, ...correction }) => correction);
    const text = JSON.stringify({ format_version: FORMAT_VERSION, kind: "corrections", corrections }, null, 2);
    const href = URL.createObjectURL(new Blob([text, "\n"], { type: "application/json" }));
    vrbench.el("a", { href, download: name }).click();
    change((pending) => pending.forEach((each) => (each.saved = name)));
    return name;
  }

  addEventListener("beforeunload", (event) => !isKept && [...held.values()].some((each) => !each.saved) && event.preventDefault());

  return {
    data, subjectOf, save,
    list: () => [...all().values()],
    of: (subject) => all().get(idOf(subject)),
    isKept: () => isKept,
    // `solved` is null to withdraw. `referee` is its verdict, for the page alone.
    put: ({ video, content, key }, { solved, fault, frame, note, referee }) => change((pending) => {
      const decision = { video, content, key, solved, fault, frame, note, referee, at: new Date().toISOString() };
      pending.set(idOf(decision), decision);
    }),
    // With `earlier`, that takes its place.
    drop: (subject, earlier) => change((pending) => (earlier ? pending.set(idOf(subject), earlier) : pending.delete(idOf(subject)))),
  };
})();

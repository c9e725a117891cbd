// The stored videos: an index of small integers for filtering, and each video's row and paths on demand.
"use strict";
vrbench.videoIndex = () => vrbench.load("video-index");

vrbench.entryOf = async (index, id) => {
  const shard = await vrbench.load(`videos/${Math.floor(id / index.shard_rows)}`), [row, paths] = shard[id % index.shard_rows];
  const tracked = JSON.parse(paths), named = (column) => index[column].names[index[column].codes[id]];
  return { ...row, id, model: named("model"), verdict: named("verdict"), paths: tracked?.video === row.video ? tracked : null };
};

// A name for addresses. Unlike an id, it stays the same when the site is rebuilt.
(() => {
  const plainName = (index, id) => `${index.model.names[index.model.codes[id]]}/${index.level_names[index.level[id]]}/${index.sample[id]}`;
  const twins = (index, id) => index.level.flatMap((level, other) =>
    (level === index.level[id] && index.sample[other] === index.sample[id] && index.model.codes[other] === index.model.codes[id] ? other : []));

  vrbench.videoName = (index, id) => {
    const place = twins(index, id).indexOf(id);
    return plainName(index, id) + (place > 0 ? `~${place + 1}` : "");
  };

  vrbench.findVideo = (index, name) => {
    const [, plain, sample, place = 1] = /^(.*\/(\d+))(?:~(\d+))?$/s.exec(name ?? "") ?? [];
    const first = index.sample.findIndex((each, id) => each === Number(sample) && plainName(index, id) === plain);
    return first < 0 ? -1 : twins(index, first)[place - 1] ?? -1;
  };
})();

// The stored videos: an index of small integers for filtering, and each video's row and paths on demand.
"use strict";
vrbench.videoIndex = () => vrbench.load("video-index");

vrbench.entryOf = async (index, id) => {
  const shard = await vrbench.load(`videos/${Math.floor(id / index.shard_rows)}`), [row, paths] = shard[id % index.shard_rows];
  const tracked = JSON.parse(paths), named = (column) => index[column].names[index[column].codes[id]];
  return { ...row, id, model: named("model"), verdict: named("verdict"), paths: tracked?.video === row.video ? tracked : null };
};

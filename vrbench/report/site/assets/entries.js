// The stored videos: an index of small integers for filtering, and each video's row and paths on demand.
// videos/data.py and videos/packed_paths.py write them.
"use strict";
(() => {
  // Columns, and grid lines along the video's longer side.
  const ARRAYS = { path_xy: [2, 512], box_xy: [2, 512], camera_xywh: [4, 1024] }, ESCAPE = 255;
  const KEPT_VIDEOS = 256;
  const shards = new Map(), held = new Map();
  let wholeIndex, servesRanges;

  function inflate(base64) {
    const text = atob(base64), bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate")));
  }

  async function readShard(number) {
    const stored = await vrbench.load(`videos/${number}`);
    const [{ columns, large }, buffer] = await Promise.all([inflate(stored.rows).json(), inflate(stored.steps).arrayBuffer()]);
    let escapes = 0, end = 0;
    const codes = Uint32Array.from(new Uint8Array(buffer), (code) => (code === ESCAPE ? large[escapes++] : code));
    const starts = columns.status.map(() => ({}));
    for (const [name, [width]] of Object.entries(ARRAYS)) {
      columns.paths.forEach((lengths, row) => {
        starts[row][name] = end;
        end += width * (lengths?.[name] ?? 0);
      });
    }
    return { columns, codes, starts };
  }

  function unpackPaths(row, codes, starts) {
    const paths = { ...row.paths, video: row.video }, side = Math.max(row.width ?? 0, row.height ?? 0) || 1;
    for (const [name, [width, cells]] of Object.entries(ARRAYS)) {
      const points = (paths[name] = row.paths[name] == null ? null : Array.from({ length: row.paths[name] }, () => []));
      for (let column = 0, at = starts[name]; points && column < width; column++) {
        let cell = 0;
        for (const point of points) {
          const code = codes[at++];
          cell += code % 2 ? -(code + 1) / 2 : code / 2;
          point.push((cell * side) / cells);
        }
      }
    }
    return paths;
  }

  // A browser can't seek in a video whose server ignores Range, as `python -m http.server` does. It can in a blob.
  async function seekable(url) {
    if (!location.protocol.startsWith("http") || new URL(url, location).origin !== location.origin) return url;
    if (servesRanges && (await servesRanges)) return url;
    if (!held.has(url)) {
      const answer = fetch(url, { headers: { Range: "bytes=0-" } }).catch(() => null);
      servesRanges ??= answer.then((response) => (response?.ok ? response.status === 206 : (servesRanges = undefined)));
      held.set(url, answer.then(async (response) => {
        if (response?.status === 200) return URL.createObjectURL(await response.blob());
        response?.body?.cancel();
        return url;
      }).catch(() => url));
    }
    const address = held.get(url);
    held.delete(url);
    held.set(url, address);
    if (held.size > KEPT_VIDEOS) {
      const [[oldest, its]] = held;
      held.delete(oldest);
      its.then(URL.revokeObjectURL);
    }
    return address;
  }

  vrbench.videoIndex = () => (wholeIndex ??= vrbench.load("video-index").then((stored) => inflate(stored).json()));

  vrbench.entryOf = async (index, id) => {
    const number = Math.floor(id / index.shard_rows), at = id % index.shard_rows;
    if (!shards.has(number)) shards.set(number, readShard(number));
    const { columns, codes, starts } = await shards.get(number), named = (column) => index[column].names[index[column].codes[id]];
    const { folder_url, ...row } = Object.fromEntries(Object.entries(columns).flatMap(([name, values]) => (values[at] == null ? [] : [[name, values[at]]])));
    let frame = 0;
    row.move_frames &&= row.move_frames.map((frames) => (frame += frames));
    if (folder_url) row.url = folder_url + row.video;
    row.url &&= await seekable(row.url);
    return { ...row, id, model: named("model"), verdict: named("verdict"), paths: row.paths ? unpackPaths(row, codes, starts[at]) : null };
  };
})();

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

// What changed between two checkpoints. It gives the figures of Curve.changes and statistics.paired, for any pair.
"use strict";
vrbench.checkpointChanges = (() => {
  const sum = (values) => values.reduce((total, value) => total + value, 0);

  // P(|T| < t) for Student's T, as the finite series in the angle atan(t / sqrt(freedom)).
  function within(angle, freedom) {
    const cos = Math.cos(angle), odd = freedom % 2;
    let term = odd ? cos : 1, series = 0;
    for (let power = odd; power <= freedom - 2; power += 2) {
      series += term;
      term *= (cos * cos * (power + 1)) / (power + 2);
    }
    return odd ? (2 / Math.PI) * (angle + Math.sin(angle) * series) : Math.sin(angle) * series;
  }

  function critical(freedom) {
    let low = 0, high = Math.PI / 2;
    while (high - low > 1e-14) {
      if (within((low + high) / 2, freedom) < 0.95) low = (low + high) / 2;
      else high = (low + high) / 2;
    }
    return Math.tan(low) * Math.sqrt(freedom);
  }

  function paired(differences) {
    const size = differences.length + 2, mean = sum(differences) / differences.length, centre = sum(differences) / size;
    const error = Math.sqrt(((sum(differences.map((each) => each * each)) + 1) / size - centre * centre) / size);
    const half = critical(size - 1) * error, angle = Math.atan(Math.abs(centre) / error / Math.sqrt(size - 1));
    return {
      mean, low: Math.max(Math.min(centre - half, mean), -1), high: Math.min(Math.max(centre + half, mean), 1),
      p_value: Math.max(1 - within(angle, size - 1), 0),
    };
  }

  return ({ names, clusters, solved, judged }, before, after) => {
    const byCluster = new Map(), levels = names.flatMap((name, at) => {
      const counts = [before, after].map((place) => [solved[place][at], judged[place][at]]);
      if (counts.some(([, tries]) => !tries)) return [];
      const [old, now] = counts.map(([wins, tries]) => wins / tries);
      if (!byCluster.has(clusters[at])) byCluster.set(clusters[at], []);
      byCluster.get(clusters[at]).push(now - old);
      return [{ name, counts, gain: now - old, had: old > 0.5, has: now > 0.5 }];
    });
    const listed = (test) => levels.filter(test).sort((a, b) => Math.abs(b.gain) - Math.abs(a.gain) || vrbench.byName(a.name, b.name));
    return {
      fixed: listed((level) => level.has && !level.had), broken: listed((level) => level.had && !level.has), compared: levels.length,
      difference: levels.length ? paired([...byCluster.values()].map((gains) => sum(gains) / gains.length)) : null,
    };
  };
})();

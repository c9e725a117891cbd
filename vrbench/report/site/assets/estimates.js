// How the leaderboard's estimates and paired differences are put in words.
"use strict";
vrbench.estimates = (() => {
  const points = (share) => Math.round(100 * share);
  return {
    ALPHA: 0.05, points,
    interval: (row) => (row.low == null ? "no interval" : `${points(row.low)}–${points(row.high)}%`),
    pValue: (p) => (p < 0.001 ? "p < 0.001" : `p = ${p.toFixed(3)}`),
    // a minus b, whichever way round it is stored.
    difference(board, a, b) {
      const pair = board.pairs.find((each) => (each.a === a && each.b === b) || (each.a === b && each.b === a));
      if (pair?.p_value == null) return null;
      return pair.a === a ? pair : { ...pair, mean: -pair.mean, low: pair.high == null ? null : -pair.high, high: pair.low == null ? null : -pair.low };
    },
  };
})();

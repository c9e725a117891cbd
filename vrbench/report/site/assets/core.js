// What panels are written with. Data reaches the page only as text nodes and attribute values.
"use strict";
const vrbench = (window.vrbench = (() => {
  const PALETTE = ["#1f5fbf", "#d9622b", "#1b8a6b", "#8a4fb8", "#c2960f", "#c23b6e", "#2a9bb8", "#6b7a2a",
    "#7a5240", "#5b6472", "#6f7de0", "#e08a9b", "#0e4a4a", "#9c2020", "#63b04f", "#27275e"];
  const LEAST_COLOUR_GAP = 0.08;
  // A viewer part is (entry, viewer) => an element or null, shown beside the open video.
  const panels = [], viewerParts = [], scripts = new Map(), received = new Map(), colours = new Map();

  function el(tag, attributes, ...children) {
    const element = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes ?? {})) {
      if (value == null || value === false) continue;
      if (typeof value === "function") element.addEventListener(name.slice(2).toLowerCase(), value);
      else if (name === "style" && typeof value === "object") Object.assign(element.style, value);
      else element.setAttribute(name, value === true ? "" : value);
    }
    element.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
    return element;
  }

  function script(src) {
    if (!scripts.has(src)) {
      scripts.set(src, new Promise((onload, reject) => {
        document.head.append(el("script", { src, onload, onerror: () => reject(new Error(`${src} is missing`)) }));
      }));
    }
    return scripts.get(src);
  }

  async function load(name) {
    await script(`data/${name.split("/").map(encodeURIComponent).join("/")}.js`);
    return received.get(name);
  }

  // Plotly is 5 MB, so it is read only when a chart is drawn.
  async function plot(element, traces, layout = {}) {
    await script("assets/plotly.min.js");
    const font = { family: getComputedStyle(document.body).fontFamily, size: 13, color: "#3d434d" };
    const axis = { gridcolor: "#e9e7e1", linecolor: "#c9c6bd", zeroline: false, automargin: true, title: { standoff: 12 } };
    const theme = {
      font, colorway: PALETTE, paper_bgcolor: "rgba(0,0,0,0)", plot_bgcolor: "rgba(0,0,0,0)", xaxis: axis, yaxis: axis,
      margin: { l: 56, r: 16, t: 16, b: 48 }, hoverlabel: { bgcolor: "#fff", bordercolor: "#c9c6bd", font },
    };
    // On a touch screen the buttons would always show, over the legend.
    const displayModeBar = matchMedia("(hover: none)").matches ? false : "hover";
    const config = { responsive: true, displayModeBar, displaylogo: false, showSendToCloud: false, modeBarButtons: [["toImage", "resetScale2d"]] };
    return Plotly.react(element, traces, { template: { layout: theme }, ...layout }, config);
  }

  // A place in OKLab, where distance is how different two colours look.
  function looks(hex) {
    const mix = (rows, values) => rows.map((row) => row.reduce((sum, weight, index) => sum + weight * values[index], 0));
    const light = hex.slice(1).match(/../g).map((pair) => (parseInt(pair, 16) / 255) ** 2.2);
    const cones = mix([[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.63]], light).map(Math.cbrt);
    return mix([[0.2105, 0.7936, -0.0041], [1.978, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]], cones);
  }

  // `wanted`, or else the palette's next, unless it would vanish on the page or pass for one in use. Then the most unlike them.
  function freeColour(wanted) {
    const taken = [...new Set(colours.values())].map(looks), steps = ["10", "3c", "68", "94", "c0", "ec"];
    // Shades of one hue are hard to tell apart in a thin line, so lightness counts for less.
    const gap = (hex, [l, a, b] = looks(hex)) => Math.min(...taken.map((other) => Math.hypot(0.6 * (l - other[0]), a - other[1], b - other[2])));
    const visible = (hex) => /^#[0-9a-f]{6}$/i.test(hex) && looks(hex)[0] < 0.87;
    const muted = (hex, [l, a, b] = looks(hex)) => l > 0.3 && l < 0.8 && Math.hypot(a, b) < 0.2;
    return [wanted, ...PALETTE].find((hex) => visible(hex) && gap(hex) >= LEAST_COLOUR_GAP)
      ?? steps.flatMap((r) => steps.flatMap((g) => steps.map((b) => `#${r}${g}${b}`))).filter((hex) => muted(hex))
        .map((hex) => [gap(hex), hex]).reduce((best, each) => (each[0] > best[0] ? each : best))[1];
  }

  // All of the site's models get theirs at the first call, so that no colour depends on which page was opened first.
  function colour(model) {
    const give = (key, wanted) => colours.get(key) ?? colours.set(key, freeColour(wanted)).get(key);
    if (!colours.size) {
      const { models = [], colours: asked = [] } = received.get("site") ?? {};
      for (const { key, wanted } of asked) if (wanted) give(key, wanted);
      for (const name of models) give(name);
      for (const { name, key } of asked) if (!colours.has(name)) colours.set(name, give(key));
    }
    return give(model);
  }

  // An option is a value, [value, label] or {value, label}. onChange gets the value as it was given.
  function select(label, options, onChange, chosen) {
    const pairs = options.map((each) => (Array.isArray(each) ? each : [each?.value ?? each, each?.label ?? each]));
    const menu = el("select", { "aria-label": label, onchange: () => onChange(pairs[menu.selectedIndex][0]) },
      pairs.map(([value, text]) => el("option", { value: String(value), selected: value === chosen }, String(text))));
    return el("label", { class: "field" }, el("span", {}, label), menu);
  }

  return {
    PALETTE, panels, viewerParts, el, load, plot, colour, select,
    panel: (panel) => panels.push(panel),
    receive: (name, value) => received.set(name, value),
    // Numbers by their value, so that step_500 comes before step_1000.
    byName: new Intl.Collator("en", { numeric: true }).compare,
    escape: (text) => String(text).replace(/[&<>%]/g, (character) => `&#${character.charCodeAt(0)};`),
    percent: (share) => (share == null ? "–" : `${Math.round(100 * share)}%`),
    count: (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`,
  };
})());

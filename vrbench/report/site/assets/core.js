// What panels are written with. Data reaches the page only as text nodes and attribute values.
"use strict";
const vrbench = (window.vrbench = (() => {
  const PALETTE = ["#1f5fbf", "#d9622b", "#1b8a6b", "#8a4fb8", "#c2960f", "#c23b6e", "#2a9bb8", "#6b7a2a",
    "#7a5240", "#5b6472", "#6f7de0", "#e08a9b", "#0e4a4a", "#9c2020", "#63b04f", "#27275e"];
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

  function colour(model) {
    if (!colours.has(model)) colours.set(model, PALETTE[colours.size % PALETTE.length]);
    return colours.get(model);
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

// A row of sliders for each layer, and for a lab the scores beside them.

const MOST_ROOMY = 4; // layers; with more, a slider's choices fold away
const panels = new WeakMap();

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// Of a few, one unticks some. Of many, none is ticked at first, and one ticks those to keep.
function buildChips(parent, names, many, onChange) {
  const row = add(parent, "div", { className: "chips", textContent: many ? "Only" : "" });
  const boxes = names.map((name) => {
    const label = add(row, "label");
    const box = add(label, "input", { type: "checkbox" });
    label.append(name);
    return box;
  });
  row.onchange = (event) => {
    const chosen = boxes.flatMap((box, i) => (box.checked ? [i] : []));
    if (!chosen.length && !many) event.target.checked = true; // an edit of nothing does nothing
    else onChange(chosen.length && chosen.length < boxes.length ? chosen : null);
  };
  return (chosen) => boxes.forEach((box, i) => (box.checked = chosen?.includes(i) ?? !many));
}

// Returns a function that shows the slider's edit.
function buildChoices(panel, box, index, name, choose) {
  const { heads, words, sliders } = panel.data;
  const scope = add(box, "details");
  const summary = add(scope, "summary", { title: `${name}: what it acts on` });
  const source = add(scope, "select", { ariaLabel: `${name}: source` });
  if (!panel.compact) box.prepend(source);
  for (const value of Object.keys(sliders[index].refusals)) source.add(new Option(value, value));
  source.onchange = () => choose({ source: source.value });
  const showHeads = buildChips(scope, heads, panel.compact, (heads) => choose({ heads }));
  const showWords = buildChips(scope, words, panel.compact, (words) => choose({ words }));
  const refusal = add(box, "div", { className: "refusal" });

  return (edit) => {
    const { refusals } = panel.data.sliders[index];
    for (const option of source.options) {
      option.disabled = Boolean(refusals[option.value]);
      option.title = refusals[option.value] || panel.data.meanings[option.value];
    }
    source.value = edit.source;
    showHeads(edit.heads);
    showWords(edit.words);
    const list = (kind) => edit[kind]?.map((i) => panel.data[kind][i]).join(", ");
    const said = panel.compact
      ? [source.selectedIndex > 0 && edit.source, list("heads"), list("words")].filter(Boolean)
      : [list("heads") ?? "all heads", list("words") ?? "all words"];
    summary.textContent = said.join(" · ");
    refusal.textContent = refusals[edit.source];
  };
}

function buildSlider(panel, parent, index) {
  const { action, place } = panel.data.sliders[index];
  const ariaLabel = `${action} ${place.toLowerCase()}`;
  const box = add(parent, "div", { className: "slider" });
  const step = 1 / panel.data.steps;
  const range = add(box, "input", { type: "range", min: 0, max: 1, step, ariaLabel });
  const value = add(box, "span", { className: "value" });
  const move = (change) => {
    Object.assign(panel.edits[index], change);
    panel.show();
    live.move();
  };
  const choose = (change) => (move(change), live.release());
  const showChoices = panel.data.heads && buildChoices(panel, box, index, ariaLabel, choose);

  let keyIsDown = false; // each repeat of a key is a change, but the address wants only the last
  range.oninput = () => move({ strength: Number(range.value) });
  range.onkeydown = () => (keyIsDown = true);
  range.onchange = () => keyIsDown || live.release();
  range.onkeyup = range.onblur = range.onpointerup = range.onpointercancel = () => {
    keyIsDown = false;
    live.release();
  };
  return (edit) => {
    if (Number(range.value) !== edit.strength) range.value = edit.strength;
    value.textContent = range.ariaValueText = `${Math.round(100 * edit.strength)}%`;
    if (showChoices) showChoices(edit);
  };
}

function build(root, data, layout) {
  root.querySelector(".lab")?.remove();
  const compact = new Set(data.position.map(({ layer }) => layer)).size > MOST_ROOMY;
  const lab = add(root, "div", { className: compact ? "lab compact" : "lab" });
  const left = add(lab, "div");
  const grid = add(left, "div", { className: "grid" });
  grid.style.setProperty("--columns", data.columns.length);
  const panel = { data, layout, lab, compact };
  if (data.picture) {
    panel.set = add(left, "div", { className: "set", ariaLive: "polite" });
    panel.legend = add(left, "div", { className: "legend" });
    panel.picture = add(lab, "div", { className: "picture" });
  }
  for (const textContent of ["", ...data.columns]) {
    add(grid, "div", { className: "column", textContent });
  }
  const showers = data.sliders.map(({ place }, index) => {
    if (index % data.columns.length === 0) add(grid, "b", { textContent: place });
    return buildSlider(panel, grid, index);
  });
  panel.show = () => {
    panel.edits.forEach((edit, index) => showers[index](edit));
    const used = [...new Set(panel.edits.map(({ source }) => source))];
    const explain = (source) => `“${source}” is ${panel.data.meanings[source]}.`;
    if (panel.legend) panel.legend.textContent = used.map(explain).join(" ");
  };
  return panel;
}

export default function ({ parentElement, data }) {
  const places = data.sliders.map(({ place }) => place);
  const layout = JSON.stringify([data.heads, data.words, data.meanings, places]);
  let panel = panels.get(parentElement);
  const fits = panel?.layout === layout;
  if (!fits) panels.set(parentElement, (panel = build(parentElement, data, layout)));
  Object.assign(panel, { data, edits: live.control("sliders", panel.lab, data, fits) });
  panel.show();
  if (!data.picture) return;
  live.part("picture", panel.picture, data, data.picture, true);
  live.part("set", panel.set, data, data.set);
}

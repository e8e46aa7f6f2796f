// A live control with a row of sliders for each layer, and for a lab the scores beside them.
// Its position is a list of edits, one for each slider.

const COMPACT_ABOVE = 4; // layers; with more, a slider's choices fold away

function addChild(parent, tag, properties) {
  return parent.appendChild(createElement(tag, properties));
}

/**
 * Adds a checkbox for each name, and returns a function that ticks those of a selection.
 * A selection is a list of indices, or null for all. For null, every box is ticked, unless the row
 * is `compact`: then none is, and the visitor ticks those to keep.
 */
function addCheckboxes(parent, names, compact, onChange) {
  const row = addChild(parent, "div", { className: "chips", textContent: compact ? "Only" : "" });
  const boxes = names.map((name) => {
    const box = createElement("input", { type: "checkbox" });
    row.append(createElement("label", {}, box, name));
    return box;
  });
  row.onchange = (event) => {
    const ticked = [...boxes.keys()].filter((index) => boxes[index].checked);
    if (!ticked.length && !compact) event.target.checked = true; // an edit of nothing does nothing
    else onChange(ticked.length && ticked.length < boxes.length ? ticked : null);
  };
  return (selection) => {
    boxes.forEach((box, index) => (box.checked = selection?.includes(index) ?? !compact));
  };
}

class SliderPanel {
  constructor(root, data) {
    this.data = data;
    this.layout = SliderPanel.layoutOf(data);
    this.compact = new Set(data.position.map(({ layer }) => layer)).size > COMPACT_ABOVE;
    this.element = addChild(root, "div", { className: this.compact ? "lab compact" : "lab" });
    const left = addChild(this.element, "div");
    const grid = addChild(left, "div", { className: "grid" });
    grid.style.setProperty("--columns", data.columns.length);
    if (data.picture) {
      this.setSummary = addChild(left, "div", { className: "set", ariaLive: "polite" });
      this.legend = addChild(left, "div", { className: "legend" });
      this.picture = addChild(this.element, "div", { className: "picture" });
    }
    for (const textContent of ["", ...data.columns]) {
      addChild(grid, "div", { className: "column", textContent });
    }
    this.editDrawers = data.sliders.map(({ place }, index) => {
      if (index % data.columns.length === 0) addChild(grid, "b", { textContent: place });
      return this.addSlider(grid, index);
    });
  }

  /** Returns a text that is equal for all data that one panel can show. */
  static layoutOf({ heads, words, meanings, sliders }) {
    return JSON.stringify([heads, words, meanings, sliders.map(({ place }) => place)]);
  }

  show(edits) {
    this.edits = edits;
    edits.forEach((edit, index) => this.editDrawers[index](edit));
    if (!this.legend) return;
    const sources = [...new Set(edits.map(({ source }) => source))];
    const explain = (source) => `“${source}” is ${this.data.meanings[source]}.`;
    this.legend.textContent = sources.map(explain).join(" ");
  }

  changeEdit(index, change) {
    this.show(this.edits.map((edit, each) => (each === index ? { ...edit, ...change } : edit)));
    live.move("sliders", this.edits);
  }

  /** Adds a slider, and returns a function that draws its edit. */
  addSlider(parent, index) {
    const { action, place } = this.data.sliders[index];
    const ariaLabel = `${action} ${place.toLowerCase()}`;
    const box = addChild(parent, "div", { className: "slider" });
    const step = 1 / this.data.notches;
    const range = addChild(box, "input", { type: "range", min: 0, max: 1, step, ariaLabel });
    const value = addChild(box, "span", { className: "value" });
    const drawChoices = this.data.heads ? this.addChoices(box, index, ariaLabel) : null;

    let keyIsDown = false; // each repeat of a key is a change, but the address wants only the last
    range.oninput = () => this.changeEdit(index, { strength: Number(range.value) });
    range.onkeydown = () => (keyIsDown = true);
    range.onchange = () => {
      if (!keyIsDown) live.release();
    };
    range.onkeyup = range.onblur = range.onpointerup = range.onpointercancel = () => {
      keyIsDown = false;
      live.release();
    };
    return (edit) => {
      if (Number(range.value) !== edit.strength) range.value = edit.strength;
      value.textContent = range.ariaValueText = `${Math.round(100 * edit.strength)}%`;
      drawChoices?.(edit);
    };
  }

  /** Adds a slider's choices of source, heads and words, and returns a function that draws them. */
  addChoices(box, index, name) {
    const { compact } = this;
    const choose = (change) => {
      this.changeEdit(index, change);
      live.release();
    };
    const details = addChild(box, "details");
    const summary = addChild(details, "summary", { title: `${name}: what it acts on` });
    const source = addChild(details, "select", { ariaLabel: `${name}: source` });
    if (!compact) box.prepend(source);
    for (const value of Object.keys(this.data.sliders[index].refusals)) {
      source.add(new Option(value, value));
    }
    source.onchange = () => choose({ source: source.value });
    const tickHeads = addCheckboxes(details, this.data.heads, compact, (heads) => choose({ heads }));
    const tickWords = addCheckboxes(details, this.data.words, compact, (words) => choose({ words }));
    const refusal = addChild(box, "div", { className: "refusal" });

    return (edit) => {
      const { refusals } = this.data.sliders[index];
      for (const option of source.options) {
        option.disabled = Boolean(refusals[option.value]);
        option.title = refusals[option.value] || this.data.meanings[option.value];
      }
      source.value = edit.source;
      tickHeads(edit.heads);
      tickWords(edit.words);
      const heads = edit.heads?.map((head) => this.data.heads[head]).join(", ");
      const words = edit.words?.map((word) => this.data.words[word]).join(", ");
      const unusualSource = source.selectedIndex > 0 ? edit.source : "";
      const phrases = compact
        ? [unusualSource, heads, words].filter(Boolean)
        : [heads ?? "all heads", words ?? "all words"];
      summary.textContent = phrases.join(" · ");
      refusal.textContent = refusals[edit.source];
    };
  }
}

const panels = new WeakMap(); // by the component's root, which Streamlit keeps between runs

export default function ({ parentElement, data }) {
  const isRebuilt = panels.get(parentElement)?.layout !== SliderPanel.layoutOf(data);
  if (isRebuilt) {
    parentElement.querySelector(".lab")?.remove();
    panels.set(parentElement, new SliderPanel(parentElement, data));
  }
  const panel = panels.get(parentElement);
  panel.data = data;
  panel.show(live.addControl("sliders", panel.element, data, isRebuilt));
  if (!data.picture) return;
  live.addPart("picture", panel.picture, data, data.picture, true);
  live.addPart("set", panel.setSummary, data, data.set, false);
}

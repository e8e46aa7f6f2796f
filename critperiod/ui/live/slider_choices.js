// The choices of a slider that few visitors change: its source, its heads and its words.

function addChild(parent, tag, properties, ...children) {
  return parent.appendChild(createElement(tag, properties, ...children));
}

/** Fills a list with sources. `refusals` says for each why it cannot be used, if it cannot. */
function showSources(list, refusals, chosen, { labels, meanings }) {
  const sources = Object.keys(refusals);
  if (list.length !== sources.length) {
    list.replaceChildren(...sources.map((source) => new Option(labels[source], source)));
  }
  for (const option of list.options) {
    option.disabled = Boolean(refusals[option.value]);
    option.title = refusals[option.value] || meanings[option.value];
  }
  list.value = chosen;
}

/**
 * Adds a checkbox for each name, and returns a function that ticks those of a selection.
 * A selection is a list of indices. Null stands for all, and then no box is ticked.
 */
function addCheckboxes(parent, title, names, onChange) {
  const row = addChild(parent, "div", { className: "chips", textContent: title });
  const boxes = names.map((name) => {
    const box = createElement("input", { type: "checkbox" });
    row.append(createElement("label", {}, box, name));
    return box;
  });
  row.onchange = () => {
    const ticked = [...boxes.keys()].filter((index) => boxes[index].checked);
    onChange(ticked.length && ticked.length < boxes.length ? ticked : null);
  };
  return (selection) => {
    boxes.forEach((box, index) => (box.checked = Boolean(selection?.includes(index))));
  };
}

/** A folded form for the sliders of one layer. */
class SliderChoices {
  /** `onChange(index, change)` is called with a slider's index and its edit's new fields. */
  constructor(parent, data, onChange) {
    const details = addChild(parent, "details", { className: "choices" });
    addChild(details, "summary", {}, "Choose a layer's sources, heads and words");
    this.row = addChild(details, "select", { ariaLabel: "Layer", onchange: () => this.redraw() });
    this.row.append(...data.rows.map(({ name }) => new Option(name)));
    const kinds = Object.keys(data.titles);
    this.fields = kinds.map((kind, column) => {
      const index = () => this.row.selectedIndex * kinds.length + column;
      const change = (fields) => onChange(index(), fields);
      const box = addChild(details, "fieldset", {}, createElement("legend", {}, data.actions[kind]));
      const source = createElement("select", { onchange: () => change({ source: source.value }) });
      addChild(box, "label", {}, "Put in its place: ", source);
      const heads = Array.from({ length: data.heads }, (_, head) => `head ${head}`);
      const tickHeads = addCheckboxes(box, "Only", heads, (heads) => change({ heads }));
      const tickWords = addCheckboxes(box, "Only", data.words, (words) => change({ words }));
      return { index, source, tickHeads, tickWords };
    });
  }

  show(data, edits) {
    Object.assign(this, { data, edits });
    this.redraw();
  }

  redraw() {
    for (const { index, source, tickHeads, tickWords } of this.fields) {
      const edit = this.edits[index()];
      showSources(source, this.data.refusals[index()], edit.source, this.data);
      tickHeads(edit.heads);
      tickWords(edit.words);
    }
  }
}

// A live control: the drawing of a model with its sliders, and for a lab the scores beside it.
// Its position is a list of edits, one for each slider, row by row.

class SliderPanel {
  constructor(root, data) {
    this.data = data;
    this.layout = SliderPanel.layoutOf(data);
    this.kinds = Object.keys(data.titles);
    this.drawing = new ModelDrawing({
      rows: data.rows,
      titles: data.titles,
      heads: data.heads,
      sliderProperties: (kind, row) => ({
        ariaLabel: `${data.actions[kind]} ${data.rows[row].name.toLowerCase()}`,
        max: 1,
        step: 1 / data.notches,
      }),
      onHead: (row, head) => this.toggleHead(row, head),
    });
    this.ranges = this.drawing.sliders.flatMap((row) => this.kinds.map((kind) => row[kind]));
    this.ranges.forEach((range, index) => this.listen(range, index));
    this.element = addChild(root, "div", { className: "lab" });
    if (data.parts) this.addLab(data);
    else this.element.append(this.drawing.element);
  }

  /** Returns a text that is equal for all data that one panel can show. */
  static layoutOf({ rows, heads, words, meanings }) {
    return JSON.stringify([rows, heads, words, meanings]);
  }

  /** Adds what only a lab has: the headline, the scores, and the choice of sources. */
  addLab(data) {
    const { element, drawing } = this;
    const headline = addChild(element, "div", { className: "headline", ariaLive: "polite" });
    const model = addChild(element, "div", { className: "model" }, drawing.element);
    this.refusal = addChild(model, "div", { className: "refusal", role: "status" });
    const results = addChild(element, "div", { className: "results" });
    const picture = addChild(results, "div", { className: "picture" });
    const set = addChild(results, "div", { className: "set" });
    this.parts = { headline, picture, set, output: drawing.nodes.output };

    const choose = (changes) => {
      this.changeEdits(changes);
      live.release();
    };
    this.choose = choose;
    const more = addChild(element, "div", { className: "more" });
    this.choices = new SliderChoices(more, data, (index, change) => choose({ [index]: change }));
    this.sourceList = addChild(drawing.nodes.source, "select", { ariaLabel: "Patch from" });
    drawing.nodes.source.prepend(createElement("small", {}, "Patch from"));
    this.sourceView = addChild(drawing.nodes.source, "div");
    this.sourceList.onchange = () => {
      const source = this.sourceList.value;
      const usable = this.patchIndices().filter((index) => !this.data.refusals[index][source]);
      choose(Object.fromEntries(usable.map((index) => [index, { source }])));
    };
  }

  indexOf(row, kind) {
    return row * this.kinds.length + this.kinds.indexOf(kind);
  }

  patchIndices() {
    return this.data.rows.map((_, row) => this.indexOf(row, "patch"));
  }

  /** Takes the data of a new run of the page. */
  update(data, edits) {
    this.data = data;
    for (const [name, html] of Object.entries(data.nodes)) this.drawing.nodes[name].innerHTML = html;
    this.shownSource = null;
    this.show(edits);
  }

  show(edits) {
    this.edits = edits;
    this.ranges.forEach((range, index) => {
      if (Number(range.value) !== edits[index].strength) range.value = edits[index].strength;
    });
    if (!this.parts) return this.drawing.draw();

    // The drawing shows the source of the first patch that is in force.
    const patches = this.patchIndices().map((index) => edits[index]);
    const { source } = patches.find((edit) => edit.strength) ?? patches[0];
    showSources(this.sourceList, this.data.refusals[this.indexOf(0, "patch")], source, this.data);
    if (source !== this.shownSource) this.sourceView.innerHTML = this.data.sourceViews[source];
    this.shownSource = source;
    const scopesOf = (_, row) =>
      Object.fromEntries(this.kinds.map((kind) => [kind, this.scopeOf(this.indexOf(row, kind))]));
    this.drawing.draw(this.data.rows.map(scopesOf));
    this.choices.show(this.data, edits);
    const refusals = edits.map((edit, index) => edit.strength && this.data.refusals[index][edit.source]);
    this.refusal.textContent = refusals.find(Boolean) ?? "";
  }

  /** Returns what a slider is narrowed to, as `ModelDrawing.draw` takes it. */
  scopeOf(index) {
    const { source, heads, words } = this.edits[index];
    const isUsual = source === "zero" || source === this.shownSource;
    const phrases = [
      isUsual ? "" : this.data.labels[source],
      heads ? `head ${heads.join(", ")}` : "",
      words?.map((word) => this.data.words[word]).join(", "),
    ];
    return { heads, isPartial: Boolean(words), note: phrases.filter(Boolean).join(" · ") };
  }

  /** Gives the edits new fields. `changes` has them by the index of the slider. */
  changeEdits(changes) {
    this.show(this.edits.map((edit, index) => ({ ...edit, ...changes[index] })));
    live.move("sliders", this.edits);
  }

  /** Adds a head to those that its layer's slider patches, or takes it out again. */
  toggleHead(row, head) {
    const index = this.indexOf(row, "patch");
    const edit = this.edits[index];
    const patched = (edit.strength && edit.heads) || [];
    const others = patched.filter((each) => each !== head);
    const heads = patched.includes(head) ? others : [...others, head].sort((a, b) => a - b);
    const source = edit.strength ? edit.source : this.shownSource;
    const change = heads.length ? { heads, source, strength: 1 } : { heads: null, strength: 0 };
    this.choose({ [index]: change });
  }

  listen(range, index) {
    let keyIsDown = false; // each repeat of a key is a change, but the address wants only the last
    range.oninput = () => {
      if (this.choices) this.choices.row.selectedIndex = Math.floor(index / this.kinds.length);
      this.changeEdits({ [index]: { strength: Number(range.value) } });
    };
    range.onkeydown = () => (keyIsDown = true);
    range.onchange = () => {
      if (!keyIsDown) live.release();
    };
    range.onkeyup = range.onblur = range.onpointerup = range.onpointercancel = () => {
      keyIsDown = false;
      live.release();
    };
  }
}

const QUICK_PARTS = ["picture", "output"];
const panels = new WeakMap(); // by the component's root, which Streamlit keeps between runs

export default function ({ parentElement, data }) {
  const isRebuilt = panels.get(parentElement)?.layout !== SliderPanel.layoutOf(data);
  if (isRebuilt) {
    parentElement.querySelector(".lab")?.remove();
    panels.set(parentElement, new SliderPanel(parentElement, data));
  }
  const panel = panels.get(parentElement);
  panel.update(data, live.addControl("sliders", panel.element, data, isRebuilt));
  for (const [name, html] of Object.entries(data.parts ?? {})) {
    live.addPart(name, panel.parts[name], data, html, QUICK_PARTS.includes(name));
  }
}

// A live control: the drawing of a model with its sliders, and for a lab the scores beside it.
// Its position is a list of edits, one for each slider, row by row. A lab has a second control,
// the region that is painted on its picture.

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
    this.nodes = { ...this.drawing.nodes };
    if (data.parts) this.addLab(data);
    else this.element.append(this.drawing.element);
  }

  /** Returns a text that is equal for all data that one panel can show. */
  static layoutOf({ rows, heads, words, labels, grid }) {
    return JSON.stringify([rows, heads, words, labels, grid]);
  }

  /** Adds what only a lab has: the headline, the scores, the maps and the choices. */
  addLab(data) {
    const { drawing } = this;
    const layout = addChild(this.element, "div", { className: "layout" });
    const headline = addChild(layout, "div", { className: "headline", ariaLive: "polite" });
    const model = addChild(layout, "div", { className: "model" }, drawing.element);
    this.refusal = addChild(model, "div", { className: "refusal", role: "status" });
    const results = addChild(layout, "div", { className: "results" });
    const picture = addChild(results, "div", { className: "picture" });
    const set = addChild(results, "div", { className: "set" });
    this.parts = { headline, picture, set, output: drawing.nodes.output };
    this.addPainter(data.grid);
    this.addSourceList();
    const more = addChild(layout, "div", { className: "more" });
    this.maps = new EffectMaps(more, drawing, this.painter);
    this.choices = new SliderChoices(more, data, (index, change) => this.choose({ [index]: change }));
  }

  /** Lets the visitor paint on the picture, and clear what she has painted. */
  addPainter(grid) {
    const paint = (region) => {
      this.region = region;
      this.show(this.edits);
      live.move("region", region);
    };
    this.painter = new RegionPainter(grid, paint, () => this.release());
    this.sourcePlaces = new PlaceGrid(grid);
    const node = this.drawing.nodes.picture;
    const label = addChild(node, "small", {}, "Picture A: ");
    this.paintHint = addChild(label, "span", {}, "drag to paint");
    this.clear = addChild(label, "button", { type: "button" }, "clear paint");
    this.clear.onclick = () => {
      paint([]);
      this.release();
      this.painter.element.focus({ preventScroll: true });
    };
    this.nodes.picture = addChild(node, "div");
  }

  /** Adds the list that gives all patching sliders one source. */
  addSourceList() {
    const node = this.drawing.nodes.source;
    addChild(node, "small", {}, "Patch from");
    this.sourceList = addChild(node, "select", { ariaLabel: "Patch from" });
    this.nodes.source = addChild(node, "div");
    this.sourceList.onchange = () => {
      const source = this.sourceList.value;
      const usable = this.patchIndices().filter((index) => !this.refusals[index][source]);
      this.choose(Object.fromEntries(usable.map((index) => [index, { source }])));
    };
  }

  /** Why each slider cannot use each source, with the region that is painted now. */
  get refusals() {
    return this.region.length ? this.data.regionRefusals : this.data.refusals;
  }

  indexOf(row, kind) {
    return row * this.kinds.length + this.kinds.indexOf(kind);
  }

  patchIndices() {
    return this.data.rows.map((_, row) => this.indexOf(row, "patch"));
  }

  /** Takes the data of a new run of the page, and the position to show. */
  update(data, edits, region) {
    Object.assign(this, { data, region });
    for (const [name, html] of Object.entries(data.nodes)) this.fillNode(name, html);
    this.show(edits);
    if (!live.isHeld) this.requestMaps();
  }

  /** Fills a node unless it has that HTML, since a finger loses its hold on a replaced element. */
  fillNode(name, html) {
    const node = this.nodes[name];
    if (node.shownHtml === html) return;
    node.innerHTML = node.shownHtml = html;
    const places = { picture: this.painter, source: this.sourcePlaces }[name];
    node.querySelector("figure")?.append(places.element);
  }

  show(edits) {
    this.edits = edits;
    this.ranges.forEach((range, index) => {
      if (Number(range.value) !== edits[index].strength) range.value = edits[index].strength;
    });
    if (!this.parts) return this.drawing.draw();

    const { data, refusals, region } = this;
    // The drawing shows the source of the first patch that is in force.
    const patches = this.patchIndices().map((index) => edits[index]);
    this.source = (patches.find((edit) => edit.strength) ?? patches[0]).source;
    showSources(this.sourceList, refusals[this.indexOf(0, "patch")], this.source, data);
    this.fillNode("source", data.sourceViews[this.source]);
    for (const places of [this.painter, this.sourcePlaces]) places.showRegion(region);
    this.paintHint.hidden = region.length > 0;
    this.clear.hidden = !region.length;
    const scopesOf = (_, row) =>
      Object.fromEntries(this.kinds.map((kind) => [kind, this.scopeOf(this.indexOf(row, kind))]));
    this.drawing.draw(data.rows.map(scopesOf));
    this.choices.show({ ...data, refusals }, edits);
    const reasons = edits.map((edit, index) => edit.strength && refusals[index][edit.source]);
    this.refusal.textContent = reasons.find(Boolean) ?? "";
  }

  requestMaps() {
    this.maps?.request(this.data.subject, this.source, this.region);
  }

  release() {
    live.release();
    this.requestMaps();
  }

  /** Changes edits by one click, as `changeEdits` does during a drag. */
  choose(changes) {
    this.changeEdits(changes);
    this.release();
  }

  /** Returns what a slider is narrowed to, as `ModelDrawing.draw` takes it. */
  scopeOf(index) {
    const { heads, words } = this.edits[index];
    const source = this.sourceOf(index);
    const isUsual = source === "zero" || source === this.source;
    const phrases = [
      isUsual ? "" : this.data.labels[source],
      heads ? `head ${heads.join(", ")}` : "",
      words?.map((word) => this.data.words[word]).join(", "),
    ];
    const isPartial = Boolean(words) || this.region.length > 0;
    return { heads, isPartial, note: phrases.filter(Boolean).join(" · ") };
  }

  /** Returns a slider's source. A patching slider that is untouched takes the one that is drawn. */
  sourceOf(index) {
    const { source, strength } = this.edits[index];
    const isUntouched = source === "partner" && !strength;
    return isUntouched && !this.refusals[index][this.source] ? this.source : source;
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
    const source = this.sourceOf(index);
    const change = heads.length ? { heads, source, strength: 1 } : { heads: null, strength: 0 };
    this.choose({ [index]: change });
  }

  listen(range, index) {
    let keyIsDown = false; // each repeat of a key is a change, but the address wants only the last
    range.oninput = () => {
      const source = this.sourceOf(index);
      if (this.choices) this.choices.row.selectedIndex = Math.floor(index / this.kinds.length);
      this.changeEdits({ [index]: { strength: Number(range.value), source } });
    };
    range.onkeydown = () => (keyIsDown = true);
    range.onchange = () => {
      if (!keyIsDown) this.release();
    };
    range.onkeyup = range.onblur = range.onpointerup = range.onpointercancel = () => {
      keyIsDown = false;
      this.release();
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
  const addControl = (name, position) =>
    live.addControl(name, panel.element, { ...data, position }, isRebuilt);
  const edits = addControl("sliders", data.position);
  panel.update(data, edits, data.region && addControl("region", data.region));
  for (const [name, html] of Object.entries(data.parts ?? {})) {
    live.addPart(name, panel.parts[name], data, html, QUICK_PARTS.includes(name));
  }
}

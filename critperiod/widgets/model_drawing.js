/**
 * A model as a drawing: words run down through its layers to a score, and a wire brings the picture
 * to each layer. The wires are sliders. One on the left switches the picture off, and one on the
 * right patches something else in. A wire is as thick as what it carries.
 *
 * A page fills the `nodes` picture, dictionary, words, source and output, and listens to `sliders`.
 */
class ModelDrawing {
  static #DENSE_ABOVE = 8; // rows; with more, each is a single thin line
  static #SVG = "http://www.w3.org/2000/svg";

  #rows;
  #wires = document.createElementNS(ModelDrawing.#SVG, "svg");

  /**
   * Makes `this.element`. Each of `rows` is {layer}, and with two branches also has its `branch`
   * and whether it `readsDictionary`. `titles` has the heading of the sliders "off" and, if there
   * are such, of those that "patch". `sliderProperties(kind, row)` names a slider and gives its
   * range. With `heads`, each layer shows that many, and a click calls `onHead(row, head)`.
   */
  constructor({ rows, titles, sliderProperties, heads = 0, onHead }) {
    const part = (name, ...children) =>
      createElement("div", { className: `drawing-${name}` }, ...children);
    const names = ["picture", "dictionary", "words", "source", "output"];
    this.nodes = Object.fromEntries(names.map((name) => [name, part(name)]));
    const { picture, dictionary, words, source, output } = this.nodes;
    dictionary.hidden = !rows.some((row) => row.readsDictionary);
    source.hidden = !titles.patch;

    const isDense = rows.length > ModelDrawing.#DENSE_ABOVE;
    this.#rows = rows.map((row, index) => {
      const sides = Object.keys(titles).map((kind) => this.#side(kind, sliderProperties(kind, index)));
      const buttons = Array.from({ length: heads }, (_, head) =>
        createElement("button", { type: "button", tabIndex: -1, onclick: () => onHead(index, head) }),
      );
      const label = createElement("b", {}, isDense ? `${row.layer}` : `Layer ${row.layer}`);
      if (row.branch) label.append(" ", createElement("small", {}, row.branch));
      const layer = part("layer", label, ...(heads ? [part("heads", ...buttons)] : []));
      const [off, patch] = sides;
      const element = part("row", off.box, layer, patch?.box ?? "");
      element.classList.toggle("drawing-joined", rows[index - 1]?.layer === row.layer);
      return { ...row, element, buttons, off, patch };
    });
    this.sliders = this.#rows.map(({ off, patch }) => ({ off: off.input, patch: patch?.input }));

    const bold = (title) => createElement("b", {}, title);
    const columns = part("columns", ...(isDense ? ["Layer", "its heads"].map(bold) : []));
    const titleRow = part("titles", bold(titles.off), columns, bold(titles.patch ?? ""));
    const stack = part("stack", titleRow, ...this.#rows.map((row) => row.element));
    const inputs = part("inputs", picture, dictionary);
    this.#wires.ariaHidden = true;
    const grid = part("grid", this.#wires, inputs, words, source, stack, output);
    this.element = createElement("div", { className: "drawing" }, grid);
    this.element.classList.toggle("drawing-dense", isDense);
    this.element.style.setProperty("--rows", rows.length);
    if (heads) this.#walkHeadsByKey(stack);
    this.showHeadMap(null);
    const observer = new ResizeObserver(() => this.#layWires());
    for (const element of [grid, picture, source]) observer.observe(element);
  }

  /**
   * Draws what the sliders do. `scopes[row][kind]` may narrow a slider to some `heads`, and say
   * that it `isPartial` in another way, such as for some words. Its `note` is written at the slider.
   */
  draw(scopes = []) {
    this.#rows.forEach((row, index) => {
      const [off, patch] = ["off", "patch"].map((kind) =>
        this.#drawSlider(row[kind], scopes[index]?.[kind] ?? {}),
      );
      const heads = row.buttons.length ? [...row.buttons.keys()] : [0];
      const kept = heads.map((head) => (1 - off(head)) * (1 - patch(head)));
      const flows = {
        off: kept.reduce((sum, share) => sum + share) / heads.length,
        patch: Math.max(...heads.map(patch)),
      };
      for (const [kind, flow] of Object.entries(flows)) {
        row[kind]?.box.style.setProperty("--flow", flow);
        row[kind]?.wire.style.setProperty("--flow", flow);
      }
      row.buttons.forEach((button, head) => {
        button.ariaPressed = patch(head) > 0;
        button.classList.toggle("drawing-cut", off(head) > 0);
      });
    });
  }

  /**
   * Shades each head by how much it matters. `map[row][head]` has a `shade` from -1 to 1, whether
   * it `isEstimate`, and a `text` that gives its value. Null clears the shades.
   */
  showHeadMap(map) {
    this.#rows.forEach(({ buttons, layer, branch }, index) => {
      buttons.forEach((button, head) => {
        const { shade = 0, isEstimate = false, text } = map?.[index]?.[head] ?? {};
        const name = `Patch head ${head} of layer ${layer}${branch ? `, ${branch}` : ""}`;
        button.ariaLabel = button.title = text ? `${name}: ${text}` : name;
        button.style.setProperty("--shade", Math.abs(shade));
        button.classList.toggle("drawing-opposed", shade < 0);
        button.classList.toggle("drawing-estimate", isEstimate);
      });
    });
  }

  /** Returns a slider, with the wire that leads to it. */
  #side(kind, properties) {
    const input = createElement("input", { type: "range", ...properties, defaultValue: 0 });
    const knob = createElement("span", { className: "value", ariaHidden: true }, createElement("b"));
    const note = createElement("small");
    const box = createElement("div", { className: `slider drawing-${kind}` }, note, knob, input);
    const wire = document.createElementNS(ModelDrawing.#SVG, "g");
    wire.classList.add(`drawing-${kind}`);
    wire.innerHTML = "<path/><path/>"; // a dotted trace, and over it what flows
    this.#wires.append(wire);
    return { input, knob, note, box, wire };
  }

  /** Draws a slider's knob, and returns a function that gives its effect on a head, up to 1. */
  #drawSlider(side, { heads, isPartial, note = "" }) {
    if (!side) return () => 0;
    const { input, knob, box } = side;
    const strength = input.value / input.max;
    knob.firstChild.textContent = input.ariaValueText = `${Math.round(100 * strength)}%`;
    side.note.textContent = box.title = note;
    box.style.setProperty("--strength", strength);
    box.classList.toggle("drawing-moved", strength > 0);
    const effect = isPartial ? strength / 2 : strength;
    return (head) => (!heads || heads.includes(head) ? effect : 0);
  }

  /** Joins each slider to its node: in a fan if that is beside the layers, or else along the edge. */
  #layWires() {
    const origin = this.#wires.getBoundingClientRect();
    const boxOf = (element) => {
      const { left, top, width, height } = element.getBoundingClientRect();
      return new DOMRect(left - origin.left, top - origin.top, width, height);
    };
    const join = (node, { box, wire }, isLeft, lane) => {
      const [from, to] = [boxOf(node.querySelector("[data-plug]") ?? node), boxOf(box)];
      const [x, y] = [isLeft ? to.left : to.right, to.top + to.height / 2];
      const edge = isLeft ? from.right : from.left;
      const isBeside = isLeft ? edge < x : edge > x;
      const middle = (edge + x) / 2;
      const start = from.top + from.height / 2;
      const along = x + (isLeft ? -lane : lane);
      const path = isBeside
        ? `M${edge} ${start}C${middle} ${start} ${middle} ${y} ${x} ${y}`
        : `M${along} ${from.bottom}V${y - lane}Q${along} ${y} ${x} ${y}`;
      for (const line of wire.children) line.setAttribute("d", path);
    };
    const { picture, dictionary, source } = this.nodes;
    for (const { off, patch, readsDictionary } of this.#rows) {
      join(readsDictionary ? dictionary : picture, off, true, readsDictionary ? 3 : 12);
      if (patch) join(source, patch, false, 12);
    }
  }

  /** Makes all heads one stop for Tab, within which the arrow keys move. */
  #walkHeadsByKey(stack) {
    const grid = this.#rows.map((row) => row.buttons);
    grid[0][0].tabIndex = 0;
    stack.onkeydown = (event) => {
      const row = grid.findIndex((buttons) => buttons.includes(event.target));
      const direction = arrowDirection(event);
      if (row < 0 || !direction) return;
      event.preventDefault();
      const next = grid[row + direction[0]]?.[grid[row].indexOf(event.target) + direction[1]];
      if (!next) return;
      for (const button of grid.flat()) button.tabIndex = button === next ? 0 : -1;
      next.focus();
    };
  }
}

/**
 * A square grid whose objects are moved by dragging, by the arrow keys, or by a click on a free
 * cell. Cells are numbered row by row, from 0.
 */
class Board {
  static #SHAPE = '<svg viewBox="-3.75 -3.75 7.5 7.5" aria-hidden="true"><path/></svg>';

  #buttons = [];
  #things = [];
  #cells = [];
  #cellsBeforeDrag = [];
  #selected = 0; // the object that a click on a free cell moves

  /**
   * Makes `this.element`, which is empty until `show` is called. `side` counts the cells of a row.
   * `onMove(cells)` is called with each object's cell after every move, also during a drag.
   * `onRelease()` is called when the visitor lets go of the pointer or the key.
   */
  constructor({ label, side, onMove, onRelease = () => {} }) {
    Object.assign(this, { side, onMove, onRelease });
    const title = "Drag an object, or select it and click a free cell";
    this.element = createElement("div", { className: "board", title });
    this.element.style.setProperty("--side", side);
    // Only in an "application" does a screen reader pass the arrow keys on.
    this.element.setAttribute("role", "application");
    this.element.setAttribute("aria-label", label);
    this.element.onclick = (event) => {
      if (event.target !== this.element) return;
      this.#move(this.#selected, this.#cellUnder(event));
      this.onRelease();
    };
  }

  /** The number of objects that are shown. */
  get count() {
    return this.#things.length;
  }

  /** Shows each thing in its cell. A thing is {name, outline, paint}; its outline is an SVG path. */
  show(things, cells) {
    this.#things = things;
    this.#cells = [...cells];
    // The buttons are kept, since a finger loses its hold on an element that is replaced.
    while (this.#buttons.length < things.length) this.#addButton();
    for (const spare of this.#buttons.splice(things.length)) spare.remove();
    if (this.#selected >= things.length) this.#selected = 0;
    things.forEach(({ name, outline, paint }, index) => {
      const button = this.#buttons[index];
      const { row, column } = this.placeOf(cells[index]);
      const where = `row ${row + 1}, column ${column + 1}`;
      button.style.translate = `${100 * column}% ${100 * row}%`;
      button.setAttribute("aria-label", `${name}, ${where}. Arrow keys move it.`);
      button.querySelector("path").setAttribute("d", outline);
      button.querySelector("path").setAttribute("fill", paint);
    });
  }

  /** Returns the row and column of a cell. */
  placeOf(cell) {
    return { row: Math.floor(cell / this.side), column: cell % this.side };
  }

  #addButton() {
    const index = this.#buttons.length;
    const button = createElement("button", { type: "button", innerHTML: Board.#SHAPE });
    button.onfocus = () => (this.#selected = index);
    button.onpointerdown = ({ pointerId }) => {
      this.#cellsBeforeDrag = this.#cells;
      button.focus();
      button.setPointerCapture(pointerId);
    };
    button.onpointermove = (event) => {
      if (!button.hasPointerCapture(event.pointerId)) return;
      // Starting from before the drag puts back any object that was only passed over.
      this.#move(index, this.#cellUnder(event), this.#cellsBeforeDrag);
    };
    button.onkeydown = (event) => {
      const direction = arrowDirection(event);
      if (!direction) return;
      event.preventDefault();
      this.#move(index, this.#nextCell(this.#cells[index], direction));
    };
    button.onlostpointercapture = button.onkeyup = button.onblur = () => this.onRelease();
    this.#buttons.push(button);
    this.element.append(button);
  }

  /** Moves an object to `target`. If another is there, the two change places. */
  #move(index, target, before = this.#cells) {
    if (target === this.#cells[index]) return;
    const cells = before.map((cell) => (cell === target ? before[index] : cell));
    cells[index] = target;
    this.show(this.#things, cells);
    this.onMove(cells);
  }

  /** Returns the nearest free cell in a direction, or else the last one before the edge. */
  #nextCell(start, [down, right]) {
    let cell = start;
    while (this.#cells.includes(cell)) {
      const { row, column } = this.placeOf(cell);
      const next = this.#nearestCell(row + down, column + right);
      if (next === cell) break;
      cell = next;
    }
    return cell;
  }

  #cellUnder({ clientX, clientY }) {
    const { left, top, width } = this.element.getBoundingClientRect();
    const cellWidth = width / this.side;
    return this.#nearestCell((clientY - top) / cellWidth, (clientX - left) / cellWidth);
  }

  #nearestCell(row, column) {
    const onBoard = (value) => Math.min(Math.max(Math.floor(value), 0), this.side - 1);
    return onBoard(row) * this.side + onBoard(column);
  }
}

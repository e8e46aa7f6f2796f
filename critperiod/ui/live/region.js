// The places of a picture, as a grid that lies over it. Places are numbered row by row, from 0.

/** Shows which places are painted, and how much each matters. */
class PlaceGrid {
  constructor([rows, columns]) {
    Object.assign(this, { rows, columns, region: [] });
    this.cells = Array.from({ length: rows * columns }, () => createElement("i"));
    this.element = createElement("div", { className: "places" }, ...this.cells);
    this.element.style.setProperty("--columns", columns);
  }

  showRegion(region) {
    this.region = region;
    const painted = new Set(region);
    this.cells.forEach((cell, place) => cell.classList.toggle("painted", painted.has(place)));
    this.element.classList.toggle("has-region", painted.size > 0);
  }

  /** `shades` has a number from 0 to 1 for each place. Null clears the map. */
  showMap(shades) {
    this.cells.forEach((cell, place) => cell.style.setProperty("--shade", shades?.[place] ?? 0));
  }
}

/** A grid on which a region is painted, by mouse, finger or keyboard. */
class RegionPainter extends PlaceGrid {
  static #MOST_TILES = 8; // along a side; a finer grid is painted in tiles of several places

  #cursor = [0, 0]; // the row and column of the tile that a key paints
  #isPainting = true; // or else the stroke erases

  /** `onChange(region)` is called after every change, and `onRelease()` when a stroke ends. */
  constructor(grid, onChange, onRelease) {
    super(grid);
    this.onChange = onChange;
    this.tile = Math.ceil(Math.max(...grid) / RegionPainter.#MOST_TILES);
    const { element } = this;
    // Only in an "application" does a screen reader pass the arrow keys on.
    Object.assign(element, { role: "application", tabIndex: 0 });
    this.#moveCursor(0, 0);
    element.onpointerdown = (event) => {
      if (event.button) return;
      element.setPointerCapture(event.pointerId);
      this.#moveCursor(...this.#tileUnder(event));
      this.#beginStroke();
    };
    element.onpointermove = (event) => {
      if (!element.hasPointerCapture(event.pointerId)) return;
      // A quick stroke reports few points, so the tiles between two of them are painted too.
      const [from, to] = [this.#cursor, this.#tileUnder(event)];
      const steps = Math.max(...to.map((at, axis) => Math.abs(at - from[axis])));
      for (let step = 1; step <= steps; step++) {
        const between = (at, axis) => Math.round(at + ((to[axis] - at) * step) / steps);
        this.#moveCursor(...from.map(between));
        this.#paint();
      }
    };
    element.onkeydown = (event) => {
      const direction = arrowDirection(event);
      if (direction) this.#moveCursor(...this.#cursor.map((at, axis) => at + direction[axis]));
      else if (event.key === " " || event.key === "Enter") this.#beginStroke();
      else return;
      event.preventDefault();
    };
    element.onlostpointercapture = element.onkeyup = element.onblur = onRelease;
  }

  /** Paints the tile under the cursor, or erases it if it is painted. The stroke goes on likewise. */
  #beginStroke() {
    this.#isPainting = !this.#placesAtCursor().every((place) => this.region.includes(place));
    this.#paint();
  }

  #paint() {
    const places = this.#placesAtCursor();
    const others = this.region.filter((place) => !places.includes(place));
    const region = this.#isPainting ? [...others, ...places].sort((a, b) => a - b) : others;
    if (region.length !== this.region.length) this.onChange(region);
  }

  #placesAtCursor() {
    const [row, column] = this.#cursor;
    const tileOf = (at) => Math.floor(at / this.tile);
    const isInTile = (place) =>
      tileOf(Math.floor(place / this.columns)) === row && tileOf(place % this.columns) === column;
    return [...this.cells.keys()].filter(isInTile);
  }

  #tileUnder({ clientX, clientY }) {
    const { left, top, width, height } = this.element.getBoundingClientRect();
    const row = ((clientY - top) / height) * this.rows;
    const column = ((clientX - left) / width) * this.columns;
    return [Math.floor(row / this.tile), Math.floor(column / this.tile)];
  }

  #moveCursor(row, column) {
    const within = (at, count) => Math.min(Math.max(at, 0), Math.ceil(count / this.tile) - 1);
    this.#cursor = [within(row, this.rows), within(column, this.columns)];
    const places = this.#placesAtCursor();
    this.cells.forEach((cell, place) => cell.classList.toggle("cursor", places.includes(place)));
    const where = `row ${this.#cursor[0] + 1}, column ${this.#cursor[1] + 1}`;
    this.element.ariaLabel = `Paint a region, at ${where}. Arrow keys move, and Space paints.`;
  }
}

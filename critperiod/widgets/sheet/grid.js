/** A scrolling grid of cards, of which only the rows near the view exist. One card is current. */
class CardGrid {
  static SPARE_ROWS = 2; // drawn above and below the view
  static GAP = 8;

  /**
   * `measure` gives the `columns` and the cards' `height` for a width, `makeCard` the card for an
   * index, and `onDraw` is told the indices that are drawn, those in view first.
   */
  constructor({ measure, makeCard, onDraw }) {
    Object.assign(this, { measure, makeCard, onDraw });
    this.order = []; // the index of the pair at each place
    this.place = 0; // of the current card
    this.columns = 0; // until the grid has a width
    this.rows = new Map(); // the drawn rows' elements, by their numbers
    this.cards = new Map(); // the drawn cards, by their pairs' indices
    this.canvas = createElement("div", { className: "canvas", role: "grid", ariaLabel: "Pairs" });
    this.element = createElement("div", { className: "scroller", tabIndex: -1 }, this.canvas);
    this.element.addEventListener("scroll", () => this.draw(), { passive: true });
    new ResizeObserver(() => {
      if (this.canvas.clientWidth !== this.width) this.layOut();
      else this.draw();
    }).observe(this.element);
  }

  /** The index of the current card's pair. It is undefined if there are no cards. */
  get current() {
    return this.order[this.place];
  }

  get hasFocus() {
    return this.canvas.matches(":focus-within");
  }

  /** The place after the last card that is in view or current. */
  get endOfView() {
    return Math.max(this.rowsInView().at(-1) * this.columns + this.columns, this.place + 1);
  }

  /** Fits the cards to the grid's width, and keeps the first card of the view there. */
  layOut() {
    this.width = this.canvas.clientWidth;
    if (!this.width) return; // it is off the page
    const first = this.columns && Math.round(this.scrolled / this.rowHeight) * this.columns;
    const hadFocus = this.hasFocus;
    const { columns, height } = this.measure(this.width);
    this.columns = columns;
    this.rowHeight = height + CardGrid.GAP;
    this.canvas.style.setProperty("--columns", columns);
    this.canvas.style.setProperty("--card-height", `${height}px`);
    [...this.rows.keys()].forEach((row) => this.removeRow(row));
    this.fitCanvas();
    this.element.scrollTop = Math.floor(first / columns) * this.rowHeight;
    this.draw();
    if (hadFocus) this.moveTo(this.place);
  }

  /** Shows the pairs in this order. A row that stays the same is left alone, with its focus. */
  show(order, fromTop) {
    const hadFocus = this.hasFocus;
    for (const row of this.rows.keys()) {
      if (`${this.indicesOf(row)}` !== `${this.indicesOf(row, order)}`) this.removeRow(row);
    }
    this.order = order;
    if (fromTop) this.place = this.element.scrollTop = 0;
    if (!this.columns) return;
    this.fitCanvas();
    this.draw();
    if (hadFocus && !this.hasFocus) this.focus();
  }

  /** Makes the card at this place the current one, scrolls to it, and gives it the focus. */
  moveTo(place) {
    if (!this.order.length || !this.columns) return;
    this.place = Math.max(0, Math.min(place, this.order.length - 1));
    const top = Math.floor(this.place / this.columns) * this.rowHeight;
    const least = top + this.rowHeight + CardGrid.GAP - this.element.clientHeight;
    this.element.scrollTop = Math.min(Math.max(this.element.scrollTop, least), top);
    this.draw();
    this.focus();
  }

  focus() {
    this.cards.get(this.current)?.element.focus({ preventScroll: true });
  }

  /** Returns the place that a key leads to, or undefined if it is no key for moving. */
  placeAfter(key) {
    const { place, columns } = this;
    const page = columns * Math.max(1, Math.floor(this.element.clientHeight / this.rowHeight));
    const isInLastRow = place - (place % columns) + columns >= this.order.length;
    return {
      ArrowLeft: place - 1,
      ArrowRight: place + 1,
      ArrowUp: place < columns ? place : place - columns,
      ArrowDown: isInLastRow ? place : place + columns,
      PageUp: place - page,
      PageDown: place + page,
      Home: 0,
      End: this.order.length - 1,
    }[key];
  }

  /** Adds the rows that have come near the view, and removes the others but the current one. */
  draw() {
    if (!this.columns || !this.element.isConnected) return;
    this.scrolled = this.element.scrollTop; // which a browser forgets when the grid leaves the page
    const inView = this.rowsInView();
    const wanted = new Set([...inView, Math.floor(this.place / this.columns)]);
    for (let distance = 1; distance <= CardGrid.SPARE_ROWS; distance++) {
      wanted.add(inView.at(-1) + distance).add(inView[0] - distance);
    }
    for (const row of this.rows.keys()) if (!wanted.has(row)) this.removeRow(row);
    const rows = [...wanted].filter((row) => row >= 0 && row * this.columns < this.order.length);
    for (const row of rows) if (!this.rows.has(row)) this.addRow(row);
    for (const [index, card] of this.cards) card.element.tabIndex = index === this.current ? 0 : -1;
    this.onDraw(rows.flatMap((row) => this.indicesOf(row)));
  }

  rowsInView() {
    const { scrollTop, clientHeight } = this.element;
    const first = Math.floor(scrollTop / this.rowHeight);
    const count = Math.ceil((scrollTop + clientHeight) / this.rowHeight) - first;
    return Array.from({ length: Math.max(1, count) }, (_, row) => first + row);
  }

  indicesOf(row, order = this.order) {
    return order.slice(row * this.columns, (row + 1) * this.columns);
  }

  fitCanvas() {
    const count = Math.ceil(this.order.length / this.columns);
    this.canvas.ariaRowCount = count;
    this.canvas.style.height = `${count * this.rowHeight}px`;
  }

  addRow(row) {
    const element = createElement("div", { className: "row", role: "row", ariaRowIndex: row + 1 });
    element.style.top = `${row * this.rowHeight}px`;
    for (const index of this.indicesOf(row)) {
      const card = this.makeCard(index);
      card.element.role = "gridcell";
      this.cards.set(index, card);
      element.append(card.element);
    }
    // A screen reader follows the order of the elements.
    const next = Math.min(...[...this.rows.keys()].filter((other) => other > row));
    this.canvas.insertBefore(element, this.rows.get(next) ?? null);
    this.rows.set(row, element);
  }

  removeRow(row) {
    const element = this.rows.get(row);
    for (const card of element.children) this.cards.delete(Number(card.dataset.index));
    this.rows.delete(row);
    element.remove();
  }
}

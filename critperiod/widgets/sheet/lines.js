/** Works out how texts wrap on a card, without making the browser lay them out. */
class LineCounter {
  static LONGEST = 1000; // characters that are measured; no card has room for more

  /** `font` is a size and a family, as in CSS, and `width` that of a line, in pixels. */
  constructor(font, width) {
    this.width = width;
    this.pens = ["400", "700"].map((weight) => {
      const pen = new OffscreenCanvas(1, 1).getContext("2d");
      pen.font = `${weight} ${font}`;
      return pen;
    });
  }

  /** Returns the lines that a text takes. `runs` are its pieces, of which every second is bold. */
  count(runs) {
    if (runs.join("").length > LineCounter.LONGEST) return Infinity;
    let [lines, used] = [1, 0];
    for (const [place, run] of runs.entries()) {
      for (const [piece] of run.matchAll(/\s|\S+/g)) {
        const { width } = this.pens[place % 2].measureText(piece);
        if (used && used + width > this.width && piece.trim()) [lines, used] = [lines + 1, 0];
        used += width;
        for (; used > this.width && piece.trim(); used -= this.width) lines += 1;
      }
    }
    return lines;
  }
}

const VERDICTS = { 1: "picks caption", 0: "ties", "-1": "picks foil" }; // by the sign of its lead
const WORD_SPLITTER = new Intl.Segmenter(undefined, { granularity: "word" });

/**
 * Shortens a text to about `room` characters, by leaving out words that are far from a difference.
 * Like the result, `runs` are its pieces, of which every second one differs from the other text.
 */
function shortenRuns(runs, room) {
  let shortened = runs;
  for (const context of [9, 7, 5, 3, 1]) {
    if (runs.length === 1 || shortened.join("").length <= room) break;
    shortened = runs.map((run, place) => {
      if (place % 2) return run;
      const pieces = Array.from(WORD_SPLITTER.segment(run), ({ segment }) => segment);
      const start = place > 0 ? pieces.slice(0, context) : [];
      const end = place < runs.length - 1 ? pieces.slice(-context) : [];
      const cut = [...start, "…", ...end].join("");
      return cut.length + 2 < run.length ? cut : run;
    });
  }
  return shortened;
}

/** One pair's pictures, texts and reasons, on the sheet or enlarged. */
class PairCard {
  /**
   * `pair` has an `index`, `id`, `caption` and `foil`. A card on the sheet has limited `room`: its
   * two texts share so many `lines` of `perLine` characters, and its reasons have `reasonLines`.
   */
  constructor(pair, room) {
    this.pair = pair;
    this.room = room;
    const part = (tag, className, ...children) => createElement(tag, { className }, ...children);
    this.pictures = part("div", "pictures");
    this.texts = { caption: part("span", "", pair.caption), foil: part("span", "", pair.foil) };
    this.reasons = part("p", "reasons");
    this.score = part("span", "score");
    this.markButton = createElement("button", { className: "mark", tabIndex: -1 });
    this.texts.caption.dir = this.texts.foil.dir = "auto";
    this.element = part(
      "div",
      "card",
      part("div", "edge", part("span", "id", `#${pair.id}`), this.score, this.markButton),
      this.pictures,
      part("p", "caption", part("small", "", "Caption"), " ", this.texts.caption),
      part("p", "foil", part("small", "", "Foil"), " ", this.texts.foil),
      this.reasons,
    );
    this.element.dataset.index = pair.index;
    if (!room) return;
    this.lines = this.shareLines();
    for (const [side, lines] of Object.entries(this.lines)) {
      this.texts[side].parentElement.style.setProperty("--lines", lines);
    }
  }

  /** Returns the lines of each text. Either has half of them, and those that the other leaves. */
  shareLines() {
    const { lines, perLine, label } = this.room;
    const needed = (side) => Math.ceil((this.pair[side].length + label) / perLine);
    const share = Math.max(Math.floor(lines / 2), lines - needed("foil"));
    const caption = Math.min(needed("caption"), share);
    return { caption, foil: lines - caption };
  }

  /** Returns the reasons that fit, the first in any case, and a count of the others. */
  fitReasons(reasons) {
    const room = this.room ? this.room.reasonLines * this.room.perLine : Infinity;
    const fitting = [...reasons];
    while (fitting.length > 1 && fitting.join(" ").length > room) fitting.pop();
    const others = reasons.length - fitting.length;
    return [...fitting, ...(others ? [`+${others}\u00a0more`] : [])].join(" ");
  }

  /** Shows the pictures, and marks where the texts differ. */
  showDetails(details) {
    if (details === this.details) return;
    this.details = details;
    for (const [side, element] of Object.entries(this.texts)) {
      const room = this.room ? this.lines[side] * this.room.perLine - this.room.label : Infinity;
      const runs = shortenRuns(details[side], room);
      element.replaceChildren(
        ...runs.map((run, place) => (place % 2 ? createElement("mark", {}, run) : run)),
      );
    }
    const whose = ["picture", "foil's picture"];
    this.pictures.replaceChildren(
      ...details.pictures.map(({ address, problem }, side) =>
        address
          ? createElement("img", { src: address, alt: `The ${whose[side]} of pair ${this.pair.id}` })
          : createElement("span", { className: "problem" }, problem),
      ),
    );
  }

  /** Shows whether the pair is rejected, why it needs a look, and a model's scores, if any. */
  showState({ isRejected, needsLook, reasons, score }) {
    const { id, caption, foil } = this.pair;
    const verdict = score && VERDICTS[Math.sign(score.lead)];
    const scores = score ? `The model ${verdict}: ${score.words}` : "";
    const said = reasons.join(" ");
    this.element.classList.toggle("rejected", isRejected);
    this.element.classList.toggle("needs-look", needsLook);
    this.reasons.textContent = this.fitReasons(reasons);
    this.reasons.title = said;
    this.score.textContent = this.room ? (verdict ?? "") : scores;
    this.score.title = scores;
    this.markButton.textContent = isRejected ? "Keep" : "Reject";
    this.markButton.ariaLabel = `${this.markButton.textContent} pair ${id}`;
    const mark = isRejected ? "rejected" : "kept";
    this.element.ariaLabel =
      `Pair ${id}, ${mark}. Caption: ${caption}. Foil: ${foil}. ${said} ${scores}`.trim();
  }
}

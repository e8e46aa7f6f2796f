const VERDICTS = { 1: "picks caption", 0: "ties", "-1": "picks foil" }; // by the sign of its lead
const LABELS = { caption: "Caption", foil: "Foil" };
const WORD_SPLITTER = new Intl.Segmenter(undefined, { granularity: "word" });

/**
 * Shortens a text until it `fits`, by leaving out words that are far from a difference.
 * Like the result, `runs` are its pieces, of which every second one differs from the other text.
 */
function shortenRuns(runs, fits) {
  let shortened = runs;
  for (const context of [9, 7, 5, 3, 1]) {
    if (runs.length === 1 || fits(shortened)) break;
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
   * texts and reasons share so many `lines`, of which the first reason may claim `reasonLines`. Its
   * `counter` measures them, with the texts' labels if it `hasLabels`.
   */
  constructor(pair, room) {
    this.pair = pair;
    this.room = room;
    this.runs = { caption: [pair.caption], foil: [pair.foil] };
    this.reasonTexts = [];
    const part = (tag, className, ...children) => createElement(tag, { className }, ...children);
    this.pictures = part("div", "pictures");
    this.texts = { caption: part("span", ""), foil: part("span", "") };
    this.reasons = part("p", "reasons");
    this.score = part("span", "score");
    this.markButton = createElement("button", { className: "mark", tabIndex: -1 });
    this.texts.caption.dir = this.texts.foil.dir = "auto";
    this.element = part(
      "div",
      "card",
      part("div", "edge", part("span", "id", `#${pair.id}`), this.score, this.markButton),
      this.pictures,
      part("p", "caption", part("small", "", LABELS.caption), " ", this.texts.caption),
      part("p", "foil", part("small", "", LABELS.foil), " ", this.texts.foil),
      this.reasons,
    );
    this.element.dataset.index = pair.index;
    this.writeWords();
  }

  /** Writes the texts and the reasons: whole if there is room, and otherwise shortened. */
  writeWords() {
    const lines = this.room && this.shareLines();
    for (const [side, element] of Object.entries(this.texts)) {
      const fits = (runs) => !lines || this.linesOf(side, runs) <= lines[side];
      const runs = shortenRuns(this.runs[side], fits);
      element.replaceChildren(
        ...runs.map((run, place) => (place % 2 ? createElement("mark", {}, run) : run)),
      );
      if (lines) element.parentElement.style.setProperty("--lines", lines[side]);
    }
    let count = this.reasonTexts.length;
    const isTooLong = () => this.room.counter.count([this.firstReasons(count)]) > lines.reasons;
    while (lines && count > 1 && isTooLong()) count -= 1;
    this.reasons.textContent = this.firstReasons(count);
    if (lines) this.reasons.style.setProperty("--lines", lines.reasons);
  }

  /** Returns the lines of each text, and of the reasons, which get all that the texts leave. */
  shareLines() {
    const { lines, reasonLines, counter } = this.room;
    const first = this.reasonTexts.length ? counter.count([this.firstReasons(1)]) : 0;
    const forTexts = lines - Math.min(first, reasonLines);
    const needed = (side) => this.linesOf(side, this.runs[side]);
    const share = Math.max(Math.floor(forTexts / 2), forTexts - needed("foil"));
    const caption = Math.min(needed("caption"), share);
    const foil = Math.min(needed("foil"), forTexts - caption);
    return { caption, foil, reasons: Math.max(1, lines - caption - foil) };
  }

  linesOf(side, [first, ...others]) {
    const label = this.room.hasLabels ? `${LABELS[side]} ` : "";
    return this.room.counter.count([label + first, ...others]);
  }

  /** Returns so many of the reasons, with a count of the others. */
  firstReasons(count) {
    const others = this.reasonTexts.length - count;
    return [...this.reasonTexts.slice(0, count), ...(others ? [`+${others}\u00a0more`] : [])].join(" ");
  }

  /** Shows the pictures, and marks where the texts differ. */
  showDetails(details) {
    if (details === this.details) return;
    this.details = details;
    this.runs = details;
    this.writeWords();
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
    if (said !== this.reasons.title) {
      this.reasons.title = said;
      this.reasonTexts = reasons;
      this.writeWords();
    }
    this.score.textContent = this.room ? (verdict ?? "") : scores;
    this.score.title = scores;
    this.markButton.textContent = isRejected ? "Keep" : "Reject";
    this.markButton.ariaLabel = `${this.markButton.textContent} pair ${id}`;
    const mark = isRejected ? "rejected" : "kept";
    this.element.ariaLabel =
      `Pair ${id}, ${mark}. Caption: ${caption}. Foil: ${foil}. ${said} ${scores}`.trim();
  }
}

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
  /** `pair` has an `index`, `id`, `caption` and `foil`. A text is cut to `room` characters. */
  constructor(pair, room = Infinity) {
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
  }

  /** Shows the pictures, and marks where the texts differ. */
  showDetails(details) {
    if (details === this.details) return;
    this.details = details;
    for (const [side, element] of Object.entries(this.texts)) {
      const runs = shortenRuns(details[side], this.room);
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
    const isEnlarged = this.room === Infinity;
    const verdict = score && (score.lead > 0 ? "✓ Passes" : "✗ Fails");
    const scores = score ? `${verdict}: ${score.words}` : "";
    const said = reasons.join(" ");
    this.element.classList.toggle("rejected", isRejected);
    this.element.classList.toggle("needs-look", needsLook);
    this.reasons.textContent = this.reasons.title = said;
    this.score.textContent = isEnlarged ? scores : (verdict ?? "");
    this.score.title = scores;
    this.markButton.textContent = isRejected ? "Keep" : "Reject";
    this.markButton.ariaLabel = `${this.markButton.textContent} pair ${id}`;
    const mark = isRejected ? "rejected" : "kept";
    this.element.ariaLabel =
      `Pair ${id}, ${mark}. Caption: ${caption}. Foil: ${foil}. ${said} ${scores}`.trim();
  }
}

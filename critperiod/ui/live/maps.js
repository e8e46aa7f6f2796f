/** Shades the drawing's heads and the picture's places by how much a patch there matters. */
class EffectMaps {
  /** `places` is the PlaceGrid over the picture. A legend is added to `parent`. */
  constructor(parent, drawing, places) {
    Object.assign(this, { drawing, places });
    const legend = addChild(parent, "div", { className: "legend" });
    const line = (className, ...words) =>
      addChild(legend, "p", {}, createElement("i", { className }), ...words);
    this.progress = createElement("span", { className: "progress" });
    const heads = "A layer's boxes are its heads. Click a purple one: it carries much of the answer. ";
    line("head", heads, this.progress);
    this.opposedLine = line("head opposed", "Patching a green head improves the scores.");
    this.placeLine = line("place", "Glowing places of picture A carry the answer, by an estimate.");
  }

  /** Has the maps computed for a patch, unless they are. `subject` stands for the model and puzzle. */
  request(subject, source, region) {
    const owner = this.drawing.element;
    live.askInBackground(subject, {
      heads: { owner, question: { source, region }, show: (reply) => this.showHeads(reply?.rows) },
      places: { owner, question: { source }, show: (reply) => this.showPlaces(reply?.places) },
    });
  }

  showHeads(rows) {
    this.drawing.showHeadMap(rows);
    const heads = rows?.flat() ?? [];
    const exact = heads.filter((head) => !head.isEstimate).length;
    const count = `${exact} of ${heads.length} are exact so far.`;
    this.progress.textContent = exact < heads.length ? `Round ones are estimates; ${count}` : "";
    this.opposedLine.hidden = !heads.some((head) => head.shade < -0.1);
  }

  showPlaces(shades) {
    this.places.showMap(shades);
    this.placeLine.hidden = !shades;
  }
}

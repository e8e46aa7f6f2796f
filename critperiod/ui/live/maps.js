/** Shades the drawing's heads and the picture's places by how much a patch there matters. */
class EffectMaps {
  /** `places` is the PlaceGrid over the picture. A legend is added to `parent`. */
  constructor(parent, drawing, places) {
    Object.assign(this, { drawing, places });
    const legend = addChild(parent, "div", { className: "legend" });
    const line = (className, ...words) =>
      addChild(legend, "p", {}, createElement("i", { className }), ...words);
    const heads = "A layer's boxes are its heads. Click a purple one: it carries much of the answer.";
    line("head", heads);
    this.opposedLine = line("head opposed", "Patching a green head favors the true answer.");
    this.placeLine = line("place", "Pink places probably carry the answer (an estimate).");
    line("paint", "To test a place, paint it: the sliders then act only there.");
    this.progress = createElement("span");
    this.estimateLine = line("head estimate", "Round heads are estimates: ", this.progress);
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
    const estimates = heads.filter((head) => head.isEstimate).length;
    this.progress.textContent = `${estimates} left to measure.`;
    this.estimateLine.hidden = !estimates;
    this.opposedLine.hidden = !heads.some((head) => head.shade < -0.1);
  }

  showPlaces(shades) {
    this.places.showMap(shades);
    this.placeLine.hidden = !shades;
  }
}

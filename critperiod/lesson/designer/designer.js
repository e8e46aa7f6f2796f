// Runs the part "Design your own". `data` is what `data()` in __init__.py returns, and `work`
// holds all that the student has done: her choices, her prediction, her stop and what she has tried.

const DESIGNER_HTML = `<form class="design">
    <p>Early has the experience in block 1, and Late in block 2. Choose, then predict.</p>
    <div class="questions"></div>
    <section class="challenges"><h2>Challenges</h2><ol aria-live="polite"></ol></section></form>
  <div class="result"><div class="chart"></div>
    <div class="conclusion" role="status"></div>
    <div class="outcome"><div class="success" role="status"></div>
      <div class="verdict" role="status"></div></div>
    <p class="source"></p></div>`;

class Designer {
  static #FRAME_MS = 90;

  /** `showsLinks` says whether the app's other pages are there to link to. */
  constructor(data, { work, showsLinks }) {
    Object.assign(this, { data, work, showsLinks });
    this.element = createElement("div", { className: "designer", innerHTML: DESIGNER_HTML });
    this.form = this.find("form");
    this.challenges = new Challenges(data.challenges, work);
    for (const [key, [question, labels]] of Object.entries(data.choices)) {
      const radios = Object.entries(labels).map(([value, label]) => {
        const radio = createElement("input", { type: "radio", name: key, value });
        return createElement("label", {}, radio, label);
      });
      const legend = createElement("legend", {}, question);
      this.find(".questions").append(createElement("fieldset", {}, legend, ...radios));
      const wanted = work.get(key);
      this.form.elements[key].value = Object.hasOwn(labels, wanted) ? wanted : data.first[key];
    }
    this.form.onchange = () => {
      this.save({ predict: "", stop: "" });
      this.draw();
    };
    // After a click or a drag the arrow keys should turn the slides again.
    this.element.onpointerup = () => setTimeout(() => this.find("input:focus")?.blur());
  }

  find(selector) {
    return this.element.querySelector(selector);
  }

  /** The design that the radio buttons describe. */
  get design() {
    const isChosen = ([key, value]) => this.form.elements[key].value === value;
    return this.data.designs.find(({ values }) => Object.entries(values).every(isChosen));
  }

  /** The index of the stop that the work holds, or -1 before the design has been run. */
  get savedStop() {
    return this.design.stops.findIndex(({ step }) => `${step}` === this.work.get("stop"));
  }

  get awaitsReveal() {
    return this.savedStop < 0;
  }

  save(values) {
    this.work.set({ ...this.design.values, ...values });
  }

  /** Lets the curves grow. The work holds their end at once, so leaving early loses nothing. */
  reveal(predict = "") {
    const { number, stops } = this.design;
    this.challenges.note(`${number}`);
    if (predict) this.challenges.note(`${number}for${predict}`);
    this.save({ predict, stop: stops.at(-1).step });
    this.draw({ grows: !matchMedia("(prefers-reduced-motion: reduce)").matches });
    this.player.button.focus({ preventScroll: true });
    this.find(".result").scrollIntoView({ block: "nearest" });
  }

  /** Shows a design that the student has tried, such as "9" or "9at600", with her first prediction. */
  recall(entry) {
    const [number, step] = entry.split("at");
    const { values, stops } = this.data.designs[number - 1];
    for (const [key, value] of Object.entries(values)) this.form.elements[key].value = value;
    const predicted = this.challenges.tried.find((each) => each.startsWith(`${number}for`));
    this.save({ predict: predicted?.split("for")[1] ?? "", stop: step ?? stops.at(-1).step });
    this.draw();
    this.player.button.focus();
  }

  /** Draws the design and what the work holds of its result. The deck calls this too. */
  draw({ grows = false } = {}) {
    const { design } = this;
    this.player?.pause();
    this.find(".chart").innerHTML = design.chart;
    this.find(".panel").insertAdjacentHTML("afterbegin", design.timelines);
    this.curves = new GrowingCurves(this.find(".plot"), design.stops.at(-1).step);
    for (const part of [".conclusion", ".success", ".verdict"]) this.find(part).replaceChildren();
    this.find(".source").replaceChildren(this.data.beforehand);
    if (this.awaitsReveal) {
      this.curves.hide();
      this.find(".plot").append(this.predictionCard());
      return this.drawChallenges();
    }
    this.find(".plot").after(this.stopControls());
    this.isGrowing = grows;
    this.player.slider.value = grows ? 0 : this.savedStop;
    if (grows) return this.player.play();
    this.player.draw();
    this.drawOutcome();
  }

  predictionCard() {
    const { prompt } = this.data;
    const buttons = Object.entries(this.data.predictions).map(([key, label]) =>
      createElement("button", { onclick: () => this.reveal(key) }, label),
    );
    const choices = createElement("div", { className: "choices", ariaLabel: prompt }, ...buttons);
    choices.setAttribute("role", "group");
    const question = createElement("p", { className: "prompt" }, prompt);
    return createElement("div", { className: "predict" }, question, choices);
  }

  /** Returns the slider for the moment of measuring, whose track shows who leads when. */
  stopControls() {
    const { stops, number } = this.design;
    const slider = createElement("input", { type: "range", max: stops.length - 1 });
    slider.setAttribute("aria-label", "Stop and measure at");
    const button = createElement("button");
    this.player = new FilmPlayer({
      button,
      slider,
      frameMs: Designer.#FRAME_MS,
      describeFrame: (index) => `step ${stops[index].step}`,
      drawFrame: (index) => this.drawStop(stops[index]),
      onRest: (index) => {
        this.isGrowing = false;
        this.challenges.noteIfUseful(`${number}at${stops[index].step}`);
        this.save({ stop: stops[index].step });
        this.drawOutcome();
      },
    });
    const shade = ({ leader }, index) => {
      const [from, to] = [-0.5, 0.5].map((side) => (100 * (index + side)) / (stops.length - 1));
      return `var(--${leader}) ${from}% ${to}%`;
    };
    const track = createElement("div", { className: "track" }, slider);
    track.style.setProperty("--leaders", `linear-gradient(90deg, ${stops.map(shade)})`);
    const hint = createElement("small", {}, "Drag to stop sooner. Colors show who leads when.");
    return createElement("div", { className: "stop" }, button, track, hint);
  }

  drawStop({ step, words }) {
    this.curves.showUntil(step);
    this.element.classList.toggle("growing", this.isGrowing);
    const conclusion = this.find(".conclusion");
    conclusion.ariaBusy = this.player.isPlaying || this.isGrowing; // or each frame would be read out
    conclusion.innerHTML = `<p>Stop at step ${withCommas(step)}: ${words}</p>`;
    if (!this.isGrowing) this.drawSuccess(step);
  }

  /** Draws what is known once the curves have grown: the verdict, and the challenges that are met. */
  drawOutcome() {
    this.element.classList.remove("growing");
    this.find(".conclusion").ariaBusy = false;
    this.drawChallenges();
    this.drawSuccess(this.work.get("stop"));
    if (this.find(".verdict").firstChild) return;
    const { verdict, stops, numbers, number, study } = this.design;
    this.find(".verdict").innerHTML = verdict;
    const predicted = this.work.get("predict");
    if (Object.hasOwn(this.data.predictions, predicted)) {
      const isRight = predicted === stops.at(-1).leader;
      const label = this.data.predictions[predicted];
      const words = `You predicted “${label}” for the end: ${isRight ? "right" : "wrong"}.`;
      const mark = createElement("b", { className: isRight ? "right" : "wrong" }, words);
      this.find(".verdict p").prepend(mark, " ");
    }
    const links = [numbersLink(numbers, `design-${number}`)];
    const href = `train?${new URLSearchParams({ preset: study })}`;
    if (this.showsLinks) {
      links.push(" ", createElement("a", { href, className: "button" }, "Open on Train"));
    }
    this.find(".source").replaceChildren(`${this.data.caption} `, ...links);
  }

  /** Says beside the result which challenges the stop meets, or else which the design does. */
  drawSuccess(step) {
    const { number } = this.design;
    const byStop = this.challenges.metBy(`${number}at${step}`);
    const met = byStop.length ? byStop : this.challenges.metBy(`${number}`);
    const line = (words) =>
      createElement("p", {}, createElement("b", {}, "✓ Challenge met:"), ` ${words}`);
    updateChildren(this.find(".success"), met.map(line));
  }

  drawChallenges() {
    const items = this.challenges.items((entry) => this.recall(entry));
    updateChildren(this.find(".challenges ol"), items);
  }
}

/** Gives `parent` these children. It replaces only what has changed, since a screen reader says it. */
function updateChildren(parent, children) {
  children.forEach((child, n) => {
    if (!parent.children[n]) parent.append(child);
    else if (!child.isEqualNode(parent.children[n])) parent.children[n].replaceWith(child);
  });
  while (parent.children.length > children.length) parent.lastChild.remove();
}

/** A line chart of drawing.py, whose curves can be cut at any step. */
class GrowingCurves {
  constructor(plot, lastStep) {
    Object.assign(this, { plot, lastStep });
    const shapes = [...plot.querySelectorAll("polyline, polygon")];
    // A faint copy of each whole curve shows what someone who stops sooner would miss.
    for (const line of plot.querySelectorAll("polyline")) {
      const copy = line.cloneNode();
      copy.classList.add("unseen");
      line.before(copy);
    }
    this.points = new Map(shapes.map((shape) => [shape, shape.getAttribute("points").split(" ")]));
  }

  /** Leaves the empty axes, also for a screen reader. */
  hide() {
    this.plot.classList.add("empty");
    this.plot.querySelector("[role=img]").setAttribute("aria-label", "A chart with no curves yet.");
  }

  showUntil(step) {
    for (const [shape, points] of this.points) {
      shape.setAttribute("points", points.filter((point) => parseInt(point) <= step).join(" "));
    }
    const x = `${(100 * step) / this.lastStep}%`;
    for (const end of ["x1", "x2"]) this.plot.querySelector(".marked").setAttribute(end, x);
    const dots = this.plot.querySelectorAll("circle");
    this.plot.querySelectorAll("polyline:not(.unseen)").forEach(({ points }, n) => {
      dots[n].setAttribute("cx", x);
      dots[n].setAttribute("cy", `${points.getItem(points.numberOfItems - 1).y}%`);
    });
  }
}

// Runs the playground. Its form and the objects' cells hold all the state, and `draw` shows that.

/** Returns the playground as an activity of the deck. `data` is what `data()` in __init__.py returns. */
async function openPlayground(data, { work }) {
  const element = createElement("div", { className: "playground" });
  const content = createElement("div");
  element.attachShadow({ mode: "open" }).append(createElement("style", {}, data.style), content);
  try {
    new Playground(content, data, await Matcher.unpack(data), work);
  } catch (error) {
    const notice = createElement("p", {}, `The playground cannot start. ${error.message}`);
    notice.setAttribute("role", "alert");
    content.replaceChildren(notice);
  }
  return { element };
}

/** Sets a node's text only if it differs, since a screen reader repeats a status at each write. */
function updateText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

const hasOption = (select, wanted) => [...select.options].some(({ value }) => value === wanted);

class Playground {
  static #FRAME_MS = 800;

  /** `models` has a list for each twin, with a Matcher for each frame. `work` is the deck's. */
  constructor(element, data, models, work) {
    Object.assign(this, { data, models, work });
    this.twins = Object.keys(models);
    this.tasks = playgroundTasks(data);
    element.innerHTML = playgroundHtml(data, this.tasks);
    this.form = element.querySelector("form");
    this.controls = this.form.elements;

    const onMove = (cells) => {
      this.cells = cells; // the two pictures have their objects in the same cells
      this.draw();
      this.save();
    };
    this.boards = this.findAll(".pg-picture").map((parent, picture) => {
      const label = `Picture ${PICTURES[picture]}`;
      const board = new Board({ label, side: data.world.grid, onMove });
      parent.append(board.element);
      return board;
    });
    this.drawings = this.twins.map((twin, n) => {
      const drawing = twinDrawing(twin, this.twins[1 - n], data.model);
      this.find(`[data-twin=${twin}] header`).after(drawing.element);
      return drawing;
    });
    this.player = new FilmPlayer({
      button: this.find(".pg-play"),
      slider: this.controls.frame,
      frameMs: Playground.#FRAME_MS,
      drawFrame: () => this.draw(),
      describeFrame: (frame) => this.describeFrame(frame),
      onRest: () => this.save(),
    });
    this.form.oninput = ({ target }) => {
      const isCaptionWord = /^[ab]\d$/.test(target.name);
      if (isCaptionWord) this.controls.follow.checked = false;
      if (target !== this.player.slider) this.draw(); // the player draws for its own slider
    };
    this.form.onchange = () => this.save();
    const offer = (button, chooseTask) => {
      button.onclick = () => {
        this.startTask(chooseTask());
        this.save();
        this.controls[this.task.control].focus({ preventScroll: true });
      };
    };
    this.findAll("[data-task]").forEach((button, n) => offer(button, () => this.tasks[n]));
    offer(this.find(".pg-reset"), () => this.task);
    this.restore(work.get("play"));
  }

  find(selector) {
    return this.form.querySelector(selector);
  }

  findAll(selector) {
    return [...this.form.querySelectorAll(selector)];
  }

  describeFrame(frame) {
    return `step ${withCommas(this.data.steps[frame])}`;
  }

  /** Resets all controls, and sets them up for a task. */
  startTask(task) {
    const { grid } = this.data.world;
    this.task = task;
    this.player.pause();
    this.form.reset();
    this.form.classList.toggle("pg-layers", Boolean(task.needsLayers));
    this.cells = [grid, 2 * grid - 1]; // the two ends of the second row
    for (const [name, value] of Object.entries(task.start)) this.controls[name].value = value;
    this.findAll("[data-task]").forEach((button, n) => {
      button.ariaPressed = this.tasks[n] === task;
    });
    this.player.draw();
    this.startValues = this.readValues();
  }

  /** Returns the value of every control and the objects' cells, as texts by name. */
  readValues() {
    const named = [...this.controls].filter(({ name }) => name);
    const value = (control) => (control.type === "checkbox" ? +control.checked : control.value);
    return Object.fromEntries([
      ...named.map((control) => [control.name, `${value(control)}`]),
      ...this.cells.map((cell, n) => [`cell${n}`, `${cell}`]),
    ]);
  }

  /** Puts the task, and all that differs from its start, into the work: "task_2.frame_9". */
  save() {
    const isChanged = ([name, value]) => value !== this.startValues[name];
    const changed = Object.entries(this.readValues()).filter(isChanged);
    const entries = [["task", this.tasks.indexOf(this.task) + 1], ...changed];
    this.work.set({ play: entries.map((entry) => entry.join("_")).join(".") });
  }

  /** Sets the controls from a text that `save` wrote. It skips a value that no control can take. */
  restore(text) {
    const saved = new Map(text.split(".").map((entry) => entry.split("_")));
    this.startTask(this.tasks[saved.get("task") - 1] ?? this.tasks[0]);
    for (const control of this.controls) {
      const value = saved.get(control.name);
      if (!control.name || value === undefined) continue;
      if (control.type === "checkbox") control.checked = value === "1";
      else if (control.type === "range" ? /^\d+$/.test(value) : hasOption(control, value)) {
        control.value = value;
      }
    }
    const cells = this.cells.map((cell, n) => Number(saved.get(`cell${n}`) ?? cell));
    const exists = (cell) => Number.isInteger(cell) && cell >= 0 && cell < this.data.world.grid ** 2;
    if (cells.every(exists) && cells[0] !== cells[1]) this.cells = cells;
    // A control that the link has changed must be in sight.
    const hasChanged = (selector) => this.findAll(selector).some(({ name }) => saved.has(name));
    if (hasChanged(".pg-twin [name]")) this.form.classList.add("pg-layers");
    this.find("details").open = hasChanged("details [name]");
    this.player.draw();
  }

  /** Returns the Puzzle that the boards and the lists describe. */
  readPuzzle() {
    const { controls, data } = this;
    const things = this.cells.map((cell, n) => ({
      ...this.boards[0].placeOf(cell),
      color: controls[`color${n}`].value,
      shape: controls[`shape${n}`].value,
    }));
    const swapped = controls.swap.value === "colors" ? "color" : "shape";
    const readCaption = (name) => wordChoices(data.world).map((_, n) => controls[name + n].value);
    const captions = controls.follow.checked ? null : CAPTIONS.map(readCaption);
    return new Puzzle(data, things, swapped, captions);
  }

  /** Returns the two strengths of each of a twin's layers, from 0 to 1. */
  readEdits(twin) {
    const strength = (source, layer) => this.controls[sliderName(twin, source, layer)].value / 100;
    return layerNumbers(this.data.model).map((layer) => ({
      zero: strength("zero", layer),
      donor: strength("donor", layer),
    }));
  }

  /** Runs both twins on the puzzle, and draws everything. */
  draw() {
    const frame = this.player.index;
    const puzzle = this.readPuzzle();
    const models = this.twins.map((twin) => this.models[twin][frame]);
    const edits = this.twins.map((twin) => this.readEdits(twin));
    const scores = Matcher.scoreTwins(models, puzzle.pixels, puzzle.tokens, edits);
    this.drawPuzzle(puzzle);
    this.drawTraining(frame);
    for (const drawing of this.drawings) drawing.draw();
    const verdicts = this.twins.map((twin, n) => this.drawTwin(twin, scores[n], puzzle));
    updateText(this.find(".pg-verdicts"), verdicts.join(" "));
    const moral = this.task.morals.find((each) => this.holds(each));
    updateText(this.find(".pg-task"), moral?.text ?? this.task.instruction);
    this.find(".pg-task").classList.toggle("pg-done", Boolean(moral));
  }

  /** Returns whether the training and all the layers' sliders stand where a moral speaks of. */
  holds({ steps: [first, last], fullEdits }) {
    const step = this.data.steps[this.player.index];
    const isAsTold = ({ name, valueAsNumber }) => valueAsNumber === 100 * fullEdits.includes(name);
    return first <= step && step <= last && this.findAll(".pg-twin [type=range]").every(isAsTold);
  }

  drawPuzzle({ scenes, captions, flaw, novelty }) {
    captions.forEach((words, caption) => {
      words.forEach((word, n) => (this.controls[CAPTIONS[caption] + n].value = word));
      updateText(this.findAll(".pg-captions span")[caption], words.join(" "));
    });
    scenes.forEach((scene, picture) => {
      const things = scene.map(({ color, shape }) => ({
        name: `${color} ${shape} in picture ${PICTURES[picture]}`,
        outline: this.data.outlines[shape],
        paint: this.data.paints[color],
      }));
      this.boards[picture].show(things, this.cells);
    });
    const notes = [flaw, novelty ? `Unlike any training example: ${novelty}.` : ""];
    updateText(this.find(".pg-note"), notes.filter(Boolean).join(" "));
  }

  drawTraining(frame) {
    const { steps, twins } = this.data;
    const passed = (twin) => `${capitalize(twin)} ${Math.round(100 * twins[twin].passed[frame])}%`;
    updateText(this.find(".pg-training h3"), `Training: ${this.describeFrame(frame)}`);
    this.findAll(".pg-passed b").forEach((label, n) => updateText(label, passed(this.twins[n])));
    this.find(".pg-chart").style.setProperty("--now", `${framePosition(frame, steps)}%`);
    this.findAll(".pg-ticks span").forEach((tick, n) => tick.classList.toggle("pg-on", n === frame));
    for (const twin of this.twins) {
      const [phase] = twins[twin].phases.find(([, end]) => steps[frame] <= end);
      updateText(this.find(`[data-twin=${twin}] .pg-phase`), `now: ${phase}`);
    }
  }

  /** Draws a twin's card from its scores by picture and caption. Returns its verdict, in words. */
  drawTwin(twin, scores, { truths, flaw }) {
    const card = this.find(`[data-twin=${twin}]`);
    card.querySelectorAll(".pg-pick").forEach((row, picture) => {
      this.drawPick(row, PICTURES[picture], scores[picture], truths[picture]);
    });
    const leadsOfTruth = scores.map(([a, b], picture) => (truths[picture][0] ? a - b : b - a));
    const lead = Math.min(...leadsOfTruth);
    let verdict = lead > 0 ? "Passes" : "Fails";
    if (Math.abs(lead) < this.data.nearTie) verdict += lead ? " on a near tie" : " on a tie";
    if (flaw) verdict = "No right answer";
    updateText(card.querySelector(".pg-verdict"), verdict);
    card.classList.toggle("pg-passes", !flaw && lead >= this.data.nearTie);
    return `${capitalize(twin)}: ${verdict}.`;
  }

  /** Draws which caption a picture picks. */
  drawPick(row, pictureName, scores, truths) {
    const lead = scores[1] - scores[0];
    const isTie = lead === 0;
    const pick = lead > 0 ? 1 : 0;
    const picks = `${Math.abs(lead) < this.data.nearTie ? "leans to" : "picks"} ${CAPTIONS[pick]}`;
    const mark = truths[pick] ? "✓ true" : "✗ false";
    const outcome = isTie ? "cannot pick: a tie" : `${picks}: ${mark}`;
    updateText(row.querySelector("p"), `Picture ${pictureName} ${outcome}`);
    const [left, bar, right] = row.querySelector(".pg-scores").children;
    [left, right].forEach((label, caption) => {
      updateText(label, `${CAPTIONS[caption]}: ${scores[caption].toFixed(2).replace("-", "−")}`);
      label.classList.toggle("pg-on", !isTie && caption === pick);
    });
    bar.style.setProperty("--lead", Math.tanh(lead / 4)); // any lead fits between -1 and 1
  }
}

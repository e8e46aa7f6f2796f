// The playground's screen. Its form holds all the state, and `show` draws whatever that is.

async function mountPlayground(element, data) {
  const { world, steps } = data;
  const films = await Matcher.unpack(data);
  const twins = Object.keys(films);
  const layers = [...Array(data.model.layers).keys()];
  const WORDS = [world.colors, world.shapes, world.relations, world.colors, world.shapes];
  const frameOf = (step) => steps.indexOf(step);

  // Each sets the controls, and tells its moral once those of `goal` are at least that far.
  const TRIES = [
    {
      title: "Make Early forget",
      start: { frame: frameOf(300) },
      task: "At update 300, Early passes. Drag the training slider, below the curves, to 310.",
      goal: { frame: frameOf(310) },
      moral: "Ten control updates made Early fail most puzzles. Drag on: does the tail help?",
    },
    {
      title: "Blindfold Late",
      start: { frame: frameOf(600) },
      task: "At update 600, Late passes. Turn off one layer at a time. Which does it need?",
      goal: { "late-zero-0": 100 },
      moral: "At 600, Late fails nearly all puzzles without layer 0. It can spare layer 1 or 2.",
    },
    {
      title: "Lend Early a view",
      start: { frame: frameOf(600) },
      task: "At update 600, Early fails. Drag its three “Borrow from Late” sliders all the way.",
      goal: Object.fromEntries(layers.map((layer) => [`early-donor-${layer}`, 100])),
      moral: "With what Late sees, Early passes most puzzles again. Other twins can differ.",
    },
  ];

  const each = (items, draw) => items.map(draw).join("");
  const titled = (word) => word[0].toUpperCase() + word.slice(1);
  const percent = (share) => `${Math.round(100 * share)}%`;
  const count = (number) => number.toLocaleString("en-US");
  const place = (frame) => (100 * frame) / (steps.length - 1);

  const select = (name, label, options, chosen) => `<select name="${name}" aria-label="${label}">
    ${each(options, (word) => `<option ${word === chosen ? "selected" : ""}>${word}</option>`)}
    </select>`;

  const picture = (name) => `<div class="pg-picture"><h3>Picture ${name}</h3></div>`;

  const thingPicker = ([color, shape], n) => `
    ${select(`color${n}`, `Color of object ${n + 1}`, world.colors, color)}
    ${select(`shape${n}`, `Shape of object ${n + 1}`, world.shapes, shape)}`;

  const caption = (name) => `<p class="pg-line"><b>Caption ${name}</b><span class="pg-words">
    ${each(WORDS, (words, n) => select(name + n, `Caption ${name}, word ${n + 1}`, words))}
    </span></p>`;

  const slider = (twin, kind, layer, label) => `<input type="range" value="0" step="5"
    name="${twin}-${kind}-${layer}" aria-label="${titled(twin)}, layer ${layer}: ${label} (%)">`;

  const card = (twin, t) => {
    const other = titled(twins[1 - t]);
    return `<section class="pg-twin" data-twin="${twin}" style="--twin: var(--${twin})">
      <header><h3>${titled(twin)}</h3><span class="pg-phase"></span><b class="pg-verdict"></b>
      </header>
      ${each(["A", "B"], () => `<div class="pg-pick"><p></p><div class="pg-scores">
        <span></span><span class="pg-pull"><i></i></span><span></span></div></div>`)}
      <div class="pg-edits"><span></span><span>Turn off</span><span>Borrow from ${other}</span>
        ${each(layers, (layer) => `<span>Layer ${layer}</span>
          ${slider(twin, "zero", layer, "turn off")}
          ${slider(twin, "donor", layer, `borrow from ${other}`)}`)}
      </div></section>`;
  };

  const curve = (twin) => {
    const points = data.twins[twin].passed.map((share, n) => [place(n), 100 - 100 * share]);
    return `<g style="--twin: var(--${twin})"><polyline class="pg-${twin}" points="${points}"/>
      <path d="${each(points, (point) => `M${point}h.001`)}"/></g>`;
  };

  const strip = (twin) => `<div class="pg-strip" style="--twin: var(--${twin})">
    ${each(data.twins[twin].phases, ([name, end], n, phases) => {
      const frames = frameOf(end) - (n && frameOf(phases[n - 1][1]));
      const label = n ? name : `<b>${titled(twin)}:</b> ${name}`;
      return `<span class="pg-${name}" style="flex: ${frames}">${label}</span>`;
    })}</div>`;

  element.innerHTML = `<div class="pg"><form autocomplete="off">
    <div class="pg-tries">
      <div role="group" aria-label="Things to try"><b>Try</b>
        ${each(TRIES, ({ title }) => `<button type="button" data-try>${title}</button>`)}
        <button type="button" class="pg-reset">Reset</button></div>
      <div class="pg-news">
        <p class="pg-task" role="status"></p><p class="pg-verdicts" role="status"></p></div>
    </div>
    <section class="pg-puzzle" aria-label="The puzzle">
      <div class="pg-scenes">${each(["A", "B"], picture)}</div>
      <p class="pg-hint">Drag the objects, or use Tab and the arrow keys.</p>
      <p class="pg-line"><b>A shows</b><span class="pg-words">
        ${[["blue", "triangle"], ["yellow", "square"]].map(thingPicker).join("and")}</span></p>
      <p class="pg-line"><b>B swaps</b><span class="pg-words">
        ${select("swap", "What picture B swaps", ["colors", "shapes"])}</span>
        <label><input type="checkbox" name="follow" checked> Captions follow pictures</label></p>
      ${each(["a", "b"], caption)}
      <p class="pg-note" role="status"></p>
    </section>
    <div class="pg-twins">${each(twins, card)}
      <p class="pg-hint">A twin works in ${layers.length} <b>layers</b>, and each looks at the
        picture. Turn that look off (ablation), or borrow the other twin’s (patching).</p></div>
    <section class="pg-training" aria-label="Training">
      <header><button type="button" class="pg-play">Play</button><h3></h3>
        <p class="pg-passed">Held-out color swaps passed, layers untouched: <b></b></p></header>
      <div class="pg-chart">
        <div aria-hidden="true">
          <div class="pg-plot"><svg viewBox="0 0 100 100" preserveAspectRatio="none">
            ${each(twins, curve)}</svg></div>
          <div class="pg-ticks">
            ${each(steps, (step, n) => `<span style="left: ${place(n)}%">${count(step)}</span>`)}
          </div>
          ${each(twins, strip)}
        </div>
        <input type="range" name="frame" max="${steps.length - 1}" aria-label="Training">
      </div>
    </section>
    <p class="pg-source">Real twins (${data.source}), running in this page, at ${steps.length}
      unevenly spaced updates. Their weights are rounded to 1/${count(1 / data.unit)}, which changes
      under ${100 * data.mostChanged}% of their picks on held-out color swaps.</p>
  </form></div>`;

  const form = element.querySelector("form");
  const controls = form.elements;
  const all = (selector, within = form) => [...within.querySelectorAll(selector)];
  const one = (selector, within = form) => within.querySelector(selector);
  // A screen reader repeats a status whenever it is written, so only news is.
  const write = (node, text) => node.textContent === text || (node.textContent = text);
  let cells, trying;

  const boards = ["A", "B"].map((name, p) => {
    const onMove = (moved) => {
      cells = moved;
      show();
    };
    const board = new Board({ label: `Picture ${name}`, side: world.grid, onMove });
    all(".pg-picture")[p].append(board.element);
    return board;
  });
  const player = new FilmPlayer({
    button: one(".pg-play"),
    slider: controls.frame,
    frameMs: 800,
    drawFrame: show,
    describeFrame: (frame) => `update ${count(steps[frame])}`,
  });

  function chosenPuzzle() {
    const value = (name, n) => controls[name + n].value;
    const thing = (at, n) => ({ ...at, color: value("color", n), shape: value("shape", n) });
    const swapped = { colors: "color", shapes: "shape" }[controls.swap.value];
    const captions = ["a", "b"].map((name) => WORDS.map((_, n) => value(name, n)));
    const places = cells.map((cell) => boards[0].placeOf(cell));
    return new Puzzle(data, places.map(thing), swapped, controls.follow.checked ? null : captions);
  }

  function chosenEdits(twin) {
    const share = (kind, layer) => controls[`${twin}-${kind}-${layer}`].value / 100;
    return layers.map((layer) => ({ zero: share("zero", layer), donor: share("donor", layer) }));
  }

  function show() {
    const frame = controls.frame.valueAsNumber;
    const puzzle = chosenPuzzle();
    const models = twins.map((twin) => films[twin][frame]);
    const scores = Matcher.compare(models, puzzle.pixels, puzzle.tokens, twins.map(chosenEdits));
    showPuzzle(puzzle);
    showTraining(frame);
    const verdicts = twins.map((twin, t) => showTwin(twin, scores[t], puzzle));
    write(one(".pg-verdicts"), verdicts.join(" "));
    const reached = ([name, least]) => controls[name].valueAsNumber >= least;
    const stayed = "frame" in trying.goal || frame === trying.start.frame;
    if (stayed && Object.entries(trying.goal).every(reached)) {
      write(one(".pg-task"), trying.moral);
      one(".pg-task").classList.add("pg-done");
    }
  }

  function showPuzzle({ scenes, captions, flaw, novelty }) {
    captions.forEach((row, c) => row.forEach((word, n) => (controls["ab"[c] + n].value = word)));
    scenes.forEach((scene, p) => {
      const things = scene.map(({ color, shape }) => ({
        name: `${color} ${shape} in picture ${"AB"[p]}`,
        outline: data.outlines[shape],
        paint: data.paints[color],
      }));
      boards[p].show(things, cells);
    });
    const strange = novelty && `Unlike any training example: ${novelty}.`;
    write(one(".pg-note"), [flaw, strange].filter(Boolean).join(" "));
  }

  function showTraining(frame) {
    const update = `update ${count(steps[frame])}`;
    const passed = (twin) => `${titled(twin)} ${percent(data.twins[twin].passed[frame])}`;
    write(one(".pg-training h3"), `Training: ${update}`);
    write(one(".pg-passed b"), twins.map(passed).join(", "));
    one(".pg-chart").style.setProperty("--now", `${place(frame)}%`);
    all(".pg-ticks span").forEach((tick, n) => tick.classList.toggle("pg-on", n === frame));
    for (const twin of twins) {
      const [phase] = data.twins[twin].phases.find(([, end]) => steps[frame] <= end);
      write(one(`[data-twin=${twin}] .pg-phase`), `now: ${phase}`);
    }
  }

  function showTwin(twin, scores, { truths, flaw }) {
    const section = one(`[data-twin=${twin}]`);
    const rights = all(".pg-pick", section).map((row, p) => {
      const lead = scores[p][1] - scores[p][0];
      const pick = Number(lead > 0);
      const right = lead !== 0 && truths[p][pick];
      const picks = `${Math.abs(lead) < 0.05 ? "barely " : ""}picks ${"ab"[pick]}`;
      const told = lead ? `${picks}: ${right ? "✓ true" : "✗ false"}` : "cannot pick: a tie";
      write(one("p", row), `Picture ${"AB"[p]} ${told}`);
      const [a, bar, b] = one(".pg-scores", row).children;
      [a, b].forEach((label, c) => {
        write(label, `${"ab"[c]}: ${scores[p][c].toFixed(2).replace("-", "−")}`);
        label.classList.toggle("pg-on", lead !== 0 && c === pick);
      });
      bar.style.setProperty("--pull", Math.tanh(lead / 4));
      return right;
    });
    const passes = !flaw && rights.every(Boolean);
    const verdict = flaw ? "No right answer" : passes ? "Passes" : "Fails";
    write(one(".pg-verdict", section), verdict);
    section.classList.toggle("pg-passes", passes);
    for (const input of all("input", section)) input.style.setProperty("--value", input.value);
    return `${titled(twin)}: ${verdict}.`;
  }

  function begin(chosen) {
    trying = chosen;
    player.pause();
    form.reset();
    cells = [world.grid, world.grid + 3];
    for (const [name, value] of Object.entries(chosen.start)) controls[name].value = value;
    all("[data-try]").forEach((button, n) => (button.ariaPressed = TRIES[n] === chosen));
    write(one(".pg-task"), chosen.task);
    one(".pg-task").classList.remove("pg-done");
    player.draw();
  }

  form.oninput = ({ target }) => {
    if (/^[ab]\d$/.test(target.name)) controls.follow.checked = false;
    if (target !== player.slider) show();
  };
  all("[data-try]").forEach((button, n) => (button.onclick = () => begin(TRIES[n])));
  one(".pg-reset").onclick = () => begin(trying);
  begin(TRIES[0]);
}

// The playground's HTML, and the names of its controls. playground.js fills in all that changes.

const PICTURES = ["A", "B"];
const CAPTIONS = ["a", "b"];

const capitalize = (word) => word[0].toUpperCase() + word.slice(1);
const layerNumbers = (model) => [...Array(model.layers).keys()];
const joinHtml = (items, toHtml) => items.map(toHtml).join("");

/** Returns the name of the slider for one layer's edit, whose `source` is "zero" or "donor". */
const sliderName = (twin, source, layer) => `${twin}-${source}-${layer}`;

/** Returns the words that can stand in each place of a caption. */
const wordChoices = ({ colors, shapes, relations }) => [colors, shapes, relations, colors, shapes];

/** Returns how far along the training chart a frame lies, in percent. */
const framePosition = (frame, steps) => (100 * frame) / (steps.length - 1);

function playgroundHtml(data, tasks) {
  const twins = Object.keys(data.twins);
  return `<div class="pg"><form autocomplete="off">
    <p class="pg-about">Early and Late are real, tiny models that run in this page. To pass, a
      model must pick the true caption for both pictures.</p>
    <div class="pg-tasks">
      <div role="group" aria-label="Things to try"><b>Try</b>
        ${joinHtml(tasks, ({ title }) => `<button type="button" data-task>${title}</button>`)}
        <button type="button" class="pg-reset">Reset</button></div>
      <div class="pg-status">
        <p class="pg-task" role="status"></p><p class="pg-verdicts" role="status"></p></div>
    </div>
    ${trainingHtml(data)}
    <div class="pg-twins">${joinHtml(twins, (twin, n) => twinHtml(twin, twins[1 - n]))}
      <p class="pg-hint">The caption runs down through ${data.model.layers} <b>layers</b>, and each looks
        at the picture. Switch that view off (ablation), or patch in the other twin’s.</p></div>
    ${puzzleHtml(data.world)}
    <p class="pg-source">Twins of seed ${data.seed}, at ${data.steps.length}
      unevenly spaced steps. Their weights are rounded to 1/${withCommas(1 / data.unit)}, which
      changes under ${100 * data.mostChanged}% of their picks on held-out color swaps.</p>
  </form></div>`;
}

function selectHtml(name, label, words, chosen) {
  const option = (word) => `<option ${word === chosen ? "selected" : ""}>${word}</option>`;
  return `<select name="${name}" aria-label="${label}">${joinHtml(words, option)}</select>`;
}

/** Returns the places for the two boards, their captions, and the folded lists that change them. */
function puzzleHtml(world) {
  const picture = (name) => `<div class="pg-picture"><h3>Picture ${name}</h3></div>`;
  const object = (n, color, shape) => `
    ${selectHtml(`color${n}`, `Color of object ${n + 1}`, world.colors, color)}
    ${selectHtml(`shape${n}`, `Shape of object ${n + 1}`, world.shapes, shape)}`;
  const caption = (name) => {
    const word = (words, n) => selectHtml(name + n, `Caption ${name}, word ${n + 1}`, words);
    return `<p class="pg-line"><b>Caption ${name}</b>
      <span class="pg-words">${joinHtml(wordChoices(world), word)}</span></p>`;
  };
  return `<section class="pg-puzzle" aria-label="The puzzle">
    <div class="pg-scenes">${joinHtml(PICTURES, picture)}</div>
    <div class="pg-captions">
      ${joinHtml(CAPTIONS, (name) => `<p><b>Caption ${name}:</b> <span></span></p>`)}</div>
    <details><summary>Change the puzzle</summary>
      <p class="pg-hint">Drag the objects, or use Tab and the arrow keys.</p>
      <p class="pg-line"><b>A shows</b><span class="pg-words">
        ${object(0, "blue", "triangle")}and${object(1, "yellow", "square")}</span></p>
      <p class="pg-line"><b>B swaps</b><span class="pg-words">
        ${selectHtml("swap", "What picture B swaps", ["colors", "shapes"])}</span>
        <label><input type="checkbox" name="follow" checked> Captions follow pictures</label></p>
      ${joinHtml(CAPTIONS, caption)}
    </details>
    <p class="pg-note" role="status"></p>
  </section>`;
}

/** Returns a twin's card: a place for the drawing of its layers, and its pick for each picture. */
function twinHtml(twin, otherTwin) {
  const pick = () => `<div class="pg-pick"><p></p><div class="pg-scores">
    <span></span><span class="pg-lead"><i></i></span><span></span></div></div>`;
  const colors = `--twin: var(--${twin}); --own: var(--twin); --other: var(--${otherTwin})`;
  return `<section class="pg-twin" data-twin="${twin}" style="${colors}">
    <header><h3>${capitalize(twin)}</h3><span class="pg-phase"></span><b class="pg-verdict"></b>
    </header>
    <div class="pg-picks">${joinHtml(PICTURES, pick)}</div>
  </section>`;
}

/** Returns the drawing of a twin, with two sliders for each layer. */
function twinDrawing(twin, otherTwin, model) {
  const actions = { off: "switch off", patch: `patch from ${capitalize(otherTwin)}` };
  const drawing = new ModelDrawing({
    rows: layerNumbers(model).map((layer) => ({ layer })),
    titles: { off: "Switch off →", patch: "← Patch" },
    sliderProperties: (kind, layer) => ({
      name: sliderName(twin, kind === "off" ? "zero" : "donor", layer),
      ariaLabel: `${capitalize(twin)}, layer ${layer}: ${actions[kind]}`,
      max: 100,
      step: 5,
    }),
  });
  const chip = (words) => createElement("div", { className: "drawing-chip" }, words);
  drawing.nodes.picture.append(chip("Picture"));
  drawing.nodes.words.append("Caption");
  drawing.nodes.source.append(chip(`${capitalize(otherTwin)}’s view`));
  return drawing;
}

/** Returns the film player's controls, with the twins' curves and phases under its slider. */
function trainingHtml({ steps, twins }) {
  const curve = (twin) => {
    const toPoint = (share, frame) => [framePosition(frame, steps), 100 - 100 * share];
    const points = twins[twin].passed.map(toPoint);
    const dots = joinHtml(points, (point) => `M${point}h.001`); // tiny lines with round ends
    return `<g style="--twin: var(--${twin})"><polyline class="pg-${twin}" points="${points}"/>
      <path d="${dots}"/></g>`;
  };
  const tick = (step, frame) =>
    `<span style="left: ${framePosition(frame, steps)}%">${withCommas(step)}</span>`;
  const phaseRow = (twin) => {
    const { phases } = twins[twin];
    const bounds = [0, ...phases.map(([, end]) => steps.indexOf(end))];
    const phase = ([name], n) => {
      const label = n === 0 ? `<b>${capitalize(twin)}:</b> ${name}` : name;
      return `<span class="pg-${name}" style="flex: ${bounds[n + 1] - bounds[n]}">${label}</span>`;
    };
    return `<div class="pg-phases" style="--twin: var(--${twin})">${joinHtml(phases, phase)}</div>`;
  };
  return `<section class="pg-training" aria-label="Training">
    <header><button type="button" class="pg-play"></button><h3></h3>
      <p class="pg-passed">Puzzles passed<span class="pg-unedited">, unedited</span>:
        ${Object.keys(twins).map((twin) => `<b style="color: var(--${twin})"></b>`).join(", ")}.
        The axis is uneven.</p>
    </header>
    <div class="pg-chart">
      <div aria-hidden="true">
        <div class="pg-plot"><span>100%</span><span>0%</span>
          <svg viewBox="0 0 100 100" preserveAspectRatio="none">
          ${joinHtml(Object.keys(twins), curve)}</svg></div>
        <div class="pg-ticks">${joinHtml(steps, tick)}</div>
        ${joinHtml(Object.keys(twins), phaseRow)}
      </div>
      <input type="range" name="frame" max="${steps.length - 1}" aria-label="Training">
    </div>
  </section>`;
}

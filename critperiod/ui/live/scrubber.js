// Swaps frames that Python drew, and shows the matching marker of the page's chart.

const FRAME_MS = 450;
const panels = new WeakMap();

function build(root) {
  const element = root.appendChild(document.createElement("div"));
  element.className = "scrubber";
  element.innerHTML = `<div class="bar"><button type="button">Play</button>
    <input type="range" min="0"><output></output></div><div class="frame"></div>`;
  const [button, range, label, frame] = element.querySelectorAll("button, input, output, .frame");
  const style = document.createElement("style");
  const panel = { range, style, moves: 0, dragging: false, timer: null };

  panel.show = () => {
    const shown = panel.frames[range.value];
    label.textContent = range.ariaValueText = shown.label;
    frame.innerHTML = shown.html;
    style.textContent = `[aria-label="${shown.marker}"] { opacity: 1 }`;
  };
  panel.pause = () => {
    clearInterval(panel.timer);
    panel.timer = null;
    button.textContent = "Play";
  };
  const stop = () => {
    panel.pause();
    panel.send("moved", { place: panel.frames[range.value].place, number: ++panel.moves });
  };
  const advance = () => {
    if (!element.isConnected) return panel.pause();
    range.stepUp();
    panel.show();
    if (range.value === range.max) stop();
  };
  // While it plays, the page's links are still those of the frame where it last stood.
  panel.hold = (event) => {
    const control = event.target.closest("[class*=st-key-of_frame_] :is(a, button)");
    const current = () => `.st-key-of_frame_${panel.frames[range.value].place} :is(a, button)`;
    if (!control || (!panel.timer && control.matches(current()))) return;
    event.preventDefault();
    event.stopPropagation();
    if (panel.timer) stop();
    const wanted = current();
    const again = () => {
      const fresh = [...document.querySelectorAll(wanted)];
      const twin = fresh.find((each) => each.textContent === control.textContent);
      if (twin && document.querySelector("[data-test-script-state=notRunning]")) twin.click();
      else if (element.isConnected && wanted === current()) setTimeout(again, 30);
    };
    setTimeout(again, 30);
  };
  button.onclick = () => {
    if (panel.timer) return stop();
    if (range.value === range.max) range.value = 0;
    panel.show();
    panel.timer = setInterval(advance, FRAME_MS);
    button.textContent = "Pause";
  };
  range.oninput = () => (panel.pause(), panel.show());
  range.onchange = stop;
  range.onpointerdown = () => (panel.dragging = true);
  range.onpointerup = range.onpointercancel = () => (panel.dragging = false);
  return panel;
}

export default function ({ parentElement, data, setTriggerValue }) {
  if (!panels.has(parentElement)) panels.set(parentElement, build(parentElement));
  const panel = Object.assign(panels.get(parentElement), { frames: data.frames });
  panel.send = setTriggerValue;
  Object.assign(panel.range, { max: data.frames.length - 1, ariaLabel: data.name });
  const movedOn = panel.dragging || panel.timer || (data.answers && data.answers < panel.moves);
  if (!movedOn) panel.range.value = data.index;
  document.head.append(panel.style); // the chart lies outside this component
  panel.show();
  addEventListener("click", panel.hold, true);
  return () => {
    panel.style.remove();
    removeEventListener("click", panel.hold, true);
  };
}

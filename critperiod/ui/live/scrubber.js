// A FilmPlayer for frames that Python drew. It also shows the matching marker of the page's chart.

const FRAME_MS = 450;
const RETRY_MS = 30;
const LINKS = ":is(a, button)";

class Scrubber {
  constructor(root) {
    const innerHTML = `<div class="bar"><button type="button"></button>
      <input type="range" min="0"><output></output></div><div class="frame"></div>`;
    this.element = root.appendChild(createElement("div", { className: "scrubber", innerHTML }));
    this.markerStyle = createElement("style");
    this.moveCount = 0;
    this.player = new FilmPlayer({
      button: this.element.querySelector("button"),
      slider: this.element.querySelector("input"),
      frameMs: FRAME_MS,
      drawFrame: (index) => this.draw(this.frames[index]),
      describeFrame: (index) => this.frames[index].label,
      onRest: (index) => {
        this.moveCount += 1;
        this.send("moved", { place: this.frames[index].place, number: this.moveCount });
      },
    });
  }

  /** Takes the frames of a new run, and its position too unless the visitor has moved on since. */
  update({ name, frames, index, answeredMove }, send) {
    const { player } = this;
    Object.assign(this, { frames, send });
    Object.assign(player.slider, { max: frames.length - 1, ariaLabel: name });
    const answersOlderMove = answeredMove && answeredMove < this.moveCount;
    if (!player.isDragged && !player.isPlaying && !answersOlderMove) player.slider.value = index;
    player.draw();
  }

  draw({ label, html, marker }) {
    this.element.querySelector("output").textContent = label;
    this.element.querySelector(".frame").innerHTML = html;
    this.markerStyle.textContent = `[aria-label="${marker}"] { opacity: 1 }`;
  }

  /** The selector of the links that Python makes for the frame shown; see `frame_links_row`. */
  get currentLinks() {
    return `.st-key-frame_links_${this.frames[this.player.index].place} ${LINKS}`;
  }

  /**
   * Holds back a click on a link that belongs to an earlier frame, as all do while the film plays.
   * The click is repeated once Streamlit has made the links for the frame shown.
   */
  deferStaleClick(event) {
    const clicked = event.target.closest(`[class*=st-key-frame_links_] ${LINKS}`);
    if (!clicked || (!this.player.isPlaying && clicked.matches(this.currentLinks))) return;
    event.preventDefault();
    event.stopPropagation();
    if (this.player.isPlaying) this.player.rest();
    const wanted = this.currentLinks;
    const retry = () => {
      const links = [...document.querySelectorAll(wanted)];
      const fresh = links.find((link) => link.textContent === clicked.textContent);
      const isIdle = document.querySelector("[data-test-script-state=notRunning]");
      if (fresh && isIdle) fresh.click();
      else if (this.element.isConnected && wanted === this.currentLinks) setTimeout(retry, RETRY_MS);
    };
    setTimeout(retry, RETRY_MS);
  }
}

const scrubbers = new WeakMap(); // by the component's root, which Streamlit keeps between runs

export default function ({ parentElement, data, setTriggerValue }) {
  if (!scrubbers.has(parentElement)) scrubbers.set(parentElement, new Scrubber(parentElement));
  const scrubber = scrubbers.get(parentElement);
  document.head.append(scrubber.markerStyle); // the chart lies outside this component
  scrubber.update(data, setTriggerValue);
  // One function for all runs, so that adding it again adds nothing.
  scrubber.onClick ??= (event) => scrubber.deferStaleClick(event);
  addEventListener("click", scrubber.onClick, true);
  return () => {
    scrubber.markerStyle.remove();
    removeEventListener("click", scrubber.onClick, true);
  };
}

/** Makes a Play button and a slider step through the frames of a film. The page draws the frames. */
class FilmPlayer {
  #timer = null;

  /**
   * `slider` is a range input whose value is the index of the frame shown.
   * `drawFrame(index)` is called for every frame, also during a drag.
   * `describeFrame(index)` returns what a screen reader says for the slider's value.
   * `onRest(index)` is called when the visitor lets go or pauses, and when the film ends.
   */
  constructor({ button, slider, frameMs, drawFrame, describeFrame, onRest = () => {} }) {
    Object.assign(this, { button, slider, frameMs, drawFrame, describeFrame, onRest });
    this.isDragged = false;
    button.textContent = "Play";
    button.onclick = () => (this.isPlaying ? this.rest() : this.play());
    slider.oninput = () => {
      this.pause();
      this.draw();
    };
    slider.onchange = () => this.rest();
    slider.onpointerdown = () => (this.isDragged = true);
    slider.onpointerup = slider.onpointercancel = () => (this.isDragged = false);
  }

  get index() {
    return this.slider.valueAsNumber;
  }

  get isPlaying() {
    return this.#timer !== null;
  }

  get #isAtEnd() {
    return this.slider.value === this.slider.max;
  }

  /** Draws the frame that the slider stands at. */
  draw() {
    this.slider.setAttribute("aria-valuetext", this.describeFrame(this.index));
    this.drawFrame(this.index);
  }

  /** Plays on from the current frame, or from the first if the film has ended. */
  play() {
    if (this.#isAtEnd) this.slider.value = 0;
    this.draw();
    this.#timer = setInterval(() => this.#advance(), this.frameMs);
    this.button.textContent = "Pause";
  }

  /** Stops playing, without telling the page. */
  pause() {
    clearInterval(this.#timer);
    this.#timer = null;
    this.button.textContent = "Play";
  }

  /** Stops playing, and tells the page where. */
  rest() {
    this.pause();
    this.onRest(this.index);
  }

  #advance() {
    if (!this.slider.isConnected) return this.pause(); // the visitor has left the film
    this.slider.stepUp();
    this.draw();
    if (this.#isAtEnd) this.rest();
  }
}

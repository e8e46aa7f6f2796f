// Draws one screen of a slide: its words, its questions or their answers, and its figure or film.
// The fields of a slide are those of slide.py.

const FRAME_MS = 700;

/** Returns a link that saves a figure's `numbers`, which are CSV, under this name. */
function numbersLink(numbers, name) {
  const href = `data:text/csv;charset=utf-8,${encodeURIComponent(numbers)}`;
  return createElement("a", { href, download: `${name}.csv` }, "Save the numbers");
}

class SlideView {
  /**
   * `place` is the deck's, and the view changes its `covered` and `update`.
   * `onChange()` is called after that or a guess, so that the address can follow.
   * `showsLinks` says whether the app's other pages are there to link to.
   */
  constructor({ slide, place, guesses, onChange, showsLinks }) {
    Object.assign(this, { slide, place, guesses, onChange, showsLinks });
  }

  /** Fills the elements for the words and the figure. A `notice` goes before the words. */
  draw(words, figure, notice) {
    const { slide, place } = this;
    const screen = place.revealed ? slide.tell : slide.ask;
    words.innerHTML = screen.words;
    if (notice) words.prepend(createElement("p", { className: "wrong" }, notice));
    const panels = createElement("div", { className: "panels", innerHTML: screen.figure });
    if (screen.frames.length) figure.append(this.filmControls(screen.frames, panels));
    figure.append(panels);
    if (screen.caption) figure.append(this.caption(screen));

    const [firstQuestion] = slide.questions;
    if (place.revealed) {
      words.prepend(...slide.questions.map((question) => this.answer(question)));
    } else if (firstQuestion?.picture) {
      this.drawPictureQuestions(panels);
      words.append(this.coverSwitch(panels));
    } else if (firstQuestion) {
      const prompt = createElement("p", { className: "prompt" }, firstQuestion.prompt);
      words.append(prompt, this.choiceButtons(firstQuestion));
    }
    const isLastScreen = place.revealed || !slide.tell;
    if (isLastScreen && this.showsLinks && slide.links.length) words.append(this.links());
  }

  /** Returns the choice that the student has guessed, if any. */
  guessFor({ name, choices }) {
    const key = this.guesses.all[GUESS_PREFIX + name];
    return Object.hasOwn(choices, key) ? choices[key] : undefined;
  }

  /** Returns a button for each choice. Unlike radio buttons, they leave the arrow keys free. */
  choiceButtons(question) {
    const group = createElement("div", { className: "choices" });
    group.setAttribute("role", "group");
    group.setAttribute("aria-label", question.prompt);
    const markGuess = () => {
      const guessed = this.guessFor(question)?.label;
      for (const button of group.children) {
        button.setAttribute("aria-pressed", button.textContent === guessed);
      }
    };
    for (const [key, { label }] of Object.entries(question.choices)) {
      const onclick = () => {
        this.guesses.choose(GUESS_PREFIX + question.name, key);
        this.onChange();
        markGuess();
      };
      group.append(createElement("button", { onclick }, label));
    }
    markGuess();
    return group;
  }

  /** Returns a paragraph with the right answer, and whether the student guessed it. */
  answer(question) {
    const bold = (text) => createElement("b", {}, text);
    const guess = this.guessFor(question);
    const right = question.choices[question.right];
    const prompt = question.prompt + (question.picture ? ": " : " ");
    const answer = createElement("p", { className: "answer" }, prompt, bold(`${right.label}.`));
    if (guess === right) {
      answer.append(createElement("span", { className: "right" }, bold("You guessed right.")));
    } else if (guess) {
      const verdict = bold(`You guessed “${guess.label}”, which is wrong.`);
      answer.append(createElement("span", { className: "wrong" }, verdict, ` ${guess.why_not}`));
    }
    return answer;
  }

  links() {
    const links = this.slide.links.map(([label, href]) => createElement("a", { href }, label));
    return createElement("p", { className: "links" }, ...links);
  }

  /** Fills `panels` with questions that each have a picture. */
  drawPictureQuestions(panels) {
    const questions = this.slide.questions.map((question) => {
      const picture = this.place.covered ? question.covered : question.picture;
      const innerHTML = `<h2>${question.prompt}</h2>${picture}`;
      return createElement("div", { className: "panel", innerHTML }, this.choiceButtons(question));
    });
    panels.replaceChildren(...questions);
  }

  /** Returns the checkbox that covers the questions' pictures. */
  coverSwitch(panels) {
    const box = createElement("input", { type: "checkbox", checked: this.place.covered });
    box.onchange = () => {
      this.place.covered = box.checked;
      this.onChange();
      this.drawPictureQuestions(panels);
    };
    return createElement("label", {}, box, " Cover the pictures");
  }

  caption({ caption, numbers }) {
    const save = numbersLink(numbers, this.place.part);
    return createElement("figcaption", {}, `${caption} `, numbers ? save : "");
  }

  /** Returns a film player's controls, which draw their frames into `panels`. */
  filmControls(frames, panels) {
    const value = Math.max(0, frames.findIndex(({ step }) => step === this.place.update));
    const slider = createElement("input", { type: "range", max: frames.length - 1, value });
    slider.setAttribute("aria-label", "Step");
    const button = createElement("button");
    const label = createElement("span");
    const player = new FilmPlayer({
      button,
      slider,
      frameMs: FRAME_MS,
      describeFrame: (index) => frames[index].label,
      drawFrame: (index) => {
        label.textContent = frames[index].label;
        panels.innerHTML = frames[index].html;
      },
      onRest: (index) => {
        this.place.update = frames[index].step;
        this.onChange();
      },
    });
    // After a drag the arrow keys should turn the slides again, so the slider gives up the focus.
    for (const kind of ["pointerup", "touchend"]) {
      slider.addEventListener(kind, () => setTimeout(() => button.focus()));
    }
    player.draw();
    return createElement("div", { className: "film" }, button, slider, label);
  }
}

/** The challenges of challenges.py, and what the student has tried, which `work` holds. */
class Challenges {
  constructor(challenges, work) {
    Object.assign(this, { challenges, work });
  }

  /** Entries such as "9" for a design, "9at600" for a stop in it, and "9forlate" for a prediction. */
  get tried() {
    return this.work.get("tried").split(".").filter(Boolean);
  }

  note(entry) {
    this.work.set({ tried: [...new Set([...this.tried, entry])].join(".") });
  }

  /** Notes an entry only if it meets an open challenge, so that dragging keeps the link short. */
  noteIfUseful(entry) {
    const helps = (challenge) =>
      !this.solutionOf(challenge) &&
      challenge.solutions.some(({ entries }) => entries.includes(entry));
    if (this.challenges.some(helps)) this.note(entry);
  }

  /** Returns the solution that the student completed first, if any. */
  solutionOf({ solutions }) {
    const { tried } = this;
    const found = solutions.filter(({ entries }) => entries.every((each) => tried.includes(each)));
    return found.sort((a, b) => this.completedAt(a) - this.completedAt(b))[0];
  }

  /** Returns the position in `tried` of the solution's entry that the student tried last. */
  completedAt({ entries }) {
    return Math.max(...entries.map((entry) => this.tried.indexOf(entry)));
  }

  /** Returns the words for each challenge that `entry`, which the student is looking at, meets. */
  metBy(entry) {
    const { tried } = this;
    const isMet = ({ entries }) => entries.every((each) => each === entry || tried.includes(each));
    // She may run a critical period's removal first, and then the critical period completes it.
    const endsHere = (solution) =>
      [solution.entries.at(-1), tried[this.completedAt(solution)]].includes(entry);
    return this.challenges.flatMap(
      ({ solutions }) => solutions.find((each) => isMet(each) && endsHere(each))?.words ?? [],
    );
  }

  /** Returns a list item for each challenge. One that is met has buttons that `recall` its entries. */
  items(recall) {
    return this.challenges.map((challenge) => {
      const solution = this.solutionOf(challenge);
      const item = createElement("li", { className: solution ? "met" : "" }, challenge.task);
      const button = (entry) => {
        const label = `design ${entry.replace("at", " at step ")}`;
        return createElement("button", { type: "button", onclick: () => recall(entry) }, label);
      };
      const buttons = solution?.entries.flatMap((entry, at) => [at ? ", then" : "", button(entry)]);
      if (buttons) item.append(" ", createElement("b", {}, "Met:"), ...buttons);
      return item;
    });
  }
}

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
      !this.solutionOf(challenge) && challenge.solutions.flat().includes(entry);
    if (this.challenges.some(helps)) this.note(entry);
  }

  /** Returns the solution that the student completed first, if any. */
  solutionOf({ solutions }) {
    const { tried } = this;
    const completedAt = (solution) => Math.max(...solution.map((entry) => tried.indexOf(entry)));
    const found = solutions.filter((solution) => solution.every((entry) => tried.includes(entry)));
    return found.sort((a, b) => completedAt(a) - completedAt(b))[0];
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
      if (solution) item.append(" ", createElement("b", {}, "Met:"), ...solution.map(button));
      return item;
    });
  }
}

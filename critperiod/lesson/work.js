/**
 * What a student has done in the designer and the playground, as texts by their keys in the address.
 * It lies nowhere else, so the link is what she hands in.
 */
class Work {
  static KEYS = ["experience", "blocks", "practice", "schedule", "predict", "stop", "tried", "play"];

  /** `query` is an address's, and `onChange()` is called after each `set`. */
  constructor(query, onChange) {
    this.all = Object.fromEntries(Work.KEYS.map((key) => [key, query.get(key) ?? ""]));
    this.onChange = onChange;
  }

  get(key) {
    return this.all[key];
  }

  set(values) {
    for (const [key, value] of Object.entries(values)) this.all[key] = `${value}`;
    this.onChange();
  }
}

const WORK_KEY = "critperiod-work"; // in the tab's storage

/**
 * What a student has done in the designer and the playground, as texts by their keys in the address.
 * So the link is what she hands in. The tab keeps a copy, for a page that loads without that link.
 */
class Work {
  static KEYS = ["experience", "blocks", "practice", "schedule", "predict", "stop", "tried", "play"];

  /** Returns the tab's copy, as an address's query. */
  static kept() {
    return new URLSearchParams(ifAllowed(() => sessionStorage.getItem(WORK_KEY)) ?? "");
  }

  /** Replaces the tab's copy by these keys and values. */
  static keep(values) {
    ifAllowed(() => sessionStorage.setItem(WORK_KEY, new URLSearchParams(values)));
  }

  /** `query` is an address's, and `onChange()` is called after each `set`. */
  constructor(query, onChange) {
    this.all = Object.fromEntries(Work.KEYS.map((key) => [key, query.get(key) ?? ""]));
    this.onChange = onChange;
    Work.keep(this.all);
  }

  get(key) {
    return this.all[key];
  }

  set(values) {
    for (const [key, value] of Object.entries(values)) this.all[key] = `${value}`;
    Work.keep(this.all);
    this.onChange();
  }
}

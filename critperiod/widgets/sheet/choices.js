/** The search field and the lists that choose which pairs the sheet shows, and in what order. */
class SheetChoices {
  /** `first` has values to start with, by the names of the fields. */
  constructor(listing, first, onChange) {
    this.listing = listing;
    const list = (ariaLabel) => createElement("select", { ariaLabel });
    this.fields = {
      find: createElement("input", { type: "search", ariaLabel: "Search", placeholder: "Search" }),
      reason: list("Filter by reason"),
      mark: list("Filter by mark"),
      column: list("Filter by column"),
      order: list("Sort"),
      cards: list("Size of the cards"),
    };
    this.wished = { ...first }; // a reason that a link names may not have been found yet
    this.fields.find.value = first.find ?? "";
    this.offer("mark", { "": "Kept or rejected", kept: "Kept", rejected: "Rejected" });
    this.offer("cards", { small: "Small cards", "": "Medium cards", large: "Large cards" });
    const values = listing.columns.flatMap(({ name, values }, column) =>
      values.map((value, code) => [`${column}:${code}`, `${name}: ${value || "(empty)"}`]),
    );
    this.offer("column", { "": "Any column", ...Object.fromEntries(values) });
    this.fields.column.hidden = !values.length;
    for (const [name, field] of Object.entries(this.fields)) {
      field.name = name;
      field.addEventListener("input", () => {
        this.wished[name] = field.value;
        onChange(name);
      });
    }
  }

  /** The value of each field, by its name. A default is empty. */
  get values() {
    return Object.fromEntries(Object.values(this.fields).map(({ name, value }) => [name, value]));
  }

  /** Sets all fields. One that `values` lacks, or gives no option of, goes back to its default. */
  set values(values) {
    this.wished = { ...values };
    for (const [name, field] of Object.entries(this.fields)) {
      field.value = values[name] ?? "";
      if (field.selectedIndex < 0) field.value = "";
    }
  }

  get isFiltered() {
    const { find, reason, mark, column } = this.values;
    return Boolean(find.trim() || reason || mark || column);
  }

  /** Gives a list these options, as labels by value. An open list stays open. */
  offer(name, labels) {
    const field = this.fields[name];
    if (`${Array.from(field.options, ({ value }) => value)}` === `${Object.keys(labels)}`) {
      for (const option of field.options) option.text = labels[option.value];
      return;
    }
    field.replaceChildren(...Object.entries(labels).map(([key, text]) => new Option(text, key)));
    field.value = Object.hasOwn(labels, this.wished[name]) ? this.wished[name] : "";
  }

  /** Offers the reasons and the orders that these findings allow. */
  showFindings(findings) {
    this.findings = findings;
    const counts = {};
    for (const [kind] of Object.values(findings.reasons).flat()) {
      counts[kind] = (counts[kind] ?? 0) + 1;
    }
    const reasons = { "": "Any reason", look: `Needs a look (${findings.needsLook.length})` };
    for (const [kind, label] of Object.entries(findings.kinds)) {
      const isOffered = counts[kind] || kind === this.fields.reason.value;
      if (isOffered) reasons[kind] = `${label} (${counts[kind] ?? 0})`;
    }
    this.offer("reason", { ...reasons, none: "Nothing found" });
    const byScore = Object.keys(findings.scores).length && { score: "Model's failures first" };
    this.offer("order", { "": "Suspicious first", ...byScore, file: "File order", text: "A to Z" });
  }

  /** Returns the indices of the pairs that are chosen, in the chosen order. */
  select(rejected) {
    const { find, reason, mark, column } = this.values;
    const { reasons, needsLook } = this.findings;
    const tests = [];
    if (find.trim()) {
      const plain = (text) => text.normalize("NFC").toLowerCase();
      const { ids, captions, foils } = this.listing;
      this.searched ??= ids.map((id, index) => plain(`#${id} ${captions[index]} ${foils[index]}`));
      const words = plain(find).trim().split(/\s+/);
      tests.push((index) => words.every((word) => this.searched[index].includes(word)));
    }
    if (reason === "look") tests.push(Set.prototype.has.bind(new Set(needsLook)));
    else if (reason === "none") tests.push((index) => !reasons[index]);
    else if (reason) tests.push((index) => reasons[index]?.some(([kind]) => kind === reason));
    if (mark) tests.push((index) => rejected.has(index) === (mark === "rejected"));
    if (column) {
      const [number, code] = column.split(":").map(Number);
      tests.push((index) => this.listing.columns[number].codes[index] === code);
    }
    return this.sorted(this.findings.order.filter((index) => tests.every((test) => test(index))));
  }

  sorted(indices) {
    const { captions } = this.listing;
    const lead = (index) => this.findings.scores[index]?.lead ?? Number.MAX_VALUE;
    const alphabet = new Intl.Collator();
    const compare = {
      file: (one, other) => one - other,
      text: (one, other) => alphabet.compare(captions[one], captions[other]),
      score: (one, other) => lead(one) - lead(other),
    }[this.fields.order.value];
    return compare ? indices.sort(compare) : indices;
  }
}

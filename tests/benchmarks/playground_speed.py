"""Time the playground's heaviest answer to a slider, beside PyTorch on the same puzzle."""

import statistics
import timeit

from browsing import chromium
from playing import open_playground

from critperiod.lesson.playground import STUDY, TWINS
from critperiod.probe.lab import Lab
from critperiod.spec.edit import Edit

# Both twins, pictures and captions, with every slider at work. It includes the page's layout.
DRAG = """() => {
    const root = document.querySelector(".playground").shadowRoot;
    const sliders = [...root.querySelectorAll(".drawing input")];
    for (const slider of sliders) slider.value = 50;
    return Array.from({ length: 200 }, (_, n) => {
        const start = performance.now();
        sliders[0].value = n % 100;
        sliders[0].dispatchEvent(new Event("input", { bubbles: true }));
        document.body.offsetHeight;
        return performance.now() - start;
    });
}"""

if __name__ == "__main__":
    with chromium() as browser:
        screen = open_playground(browser.new_page())
        screen.get_by_role("button", name="Blindfold Late").click()  # which shows the layers
        times = screen.evaluate(DRAG)
    edits = [Edit(layer=n, source=s, strength=0.5) for n in range(3) for s in ("zero", "donor")]
    puzzle = Lab(STUDY, TWINS[0], 20, 300).groups.take([0])
    labs = [Lab(STUDY, twin, 20, 300, groups=puzzle) for twin in TWINS]
    runs = timeit.repeat(lambda: [lab.scores(edits) for lab in labs], number=1, repeat=50)
    page, torch = statistics.median(times), 1000 * statistics.median(runs)
    print(
        f"playground: {page:.1f} ms a move (95% within {sorted(times)[189]:.1f}), "
        f"{page / (1000 / 60):.2f} of a frame, {page / torch:.1f} times the app's labs"
    )

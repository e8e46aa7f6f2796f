from collections import Counter

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from tiny import variant

from critperiod.curriculum import BatchId, batch
from critperiod.model.inputs import example_arrays
from critperiod.spec.view import View
from critperiod.world.render import render, render_tiles


def examples(number=0, **stream):
    return batch(variant(streams__control=stream), 7, BatchId("control", number))


def cells(view):
    return render_tiles(examples().a, view).pixels.reshape(-1, 8, 8, 3).astype(float)


def test_half_a_loss_of_color_lies_halfway_to_gray():
    halfway = (cells(View()) + cells(View(color_loss=1))) / 2
    np.testing.assert_allclose(cells(View(color_loss=0.5)), halfway, atol=0.5)


@pytest.mark.parametrize("blur", [0.5, 2, 16])
def test_blur_is_a_gaussian_within_each_cell(blur):
    expected = gaussian_filter(cells(View()), blur, axes=(1, 2), mode="reflect")
    np.testing.assert_allclose(cells(View(blur=blur)), expected, atol=0.6)


def test_noise_has_its_size_and_differs_from_cell_to_cell():
    clear, noisy = cells(View()), cells(View(noise=0.02))
    unclipped = (clear > 30) & (clear < 235)
    assert (noisy - clear)[unclipped].std() == pytest.approx(0.02 * 255, rel=0.05)
    assert len({cell[0].tobytes() for cell in noisy}) == len(noisy)


def test_blank_cells_stay_blank_and_a_shown_example_is_the_trained_one():
    groups = examples(color_loss=0.3, blur=3, noise=0.5)
    filled = render(groups.a, groups.view).reshape(-1, 4, 8, 4, 8, 3).any((2, 4, 5))
    assert (filled.sum((1, 2)) == 2).all()
    shown = render_tiles(groups.a.take([5]), groups.view).pixels[0]
    np.testing.assert_array_equal(shown, example_arrays(groups)[0][5])


def test_a_finite_stream_repeats_each_example_equally_often_in_new_orders():
    arrays = [example_arrays(examples(number, examples=48, noise=0.1)) for number in range(3)]
    seen = [
        b"".join(part.tobytes() for part in one) for a in arrays for one in zip(*a, strict=True)
    ]
    assert list(Counter(seen).values()) == [2] * 48
    assert set(seen[:48]) == set(seen[48:])
    assert seen[:48] != seen[48:]

import numpy as np
import pytest
from scipy import ndimage as ndi
from skimage.measure import regionprops

import napari_shape_dynamics as nsd
from napari_shape_dynamics import samples


@pytest.fixture(scope="module", params=[samples.walker, samples.worm, samples.cells])
def made(request):
    return request.param, request.param()


def test_the_seed_alone_decides_the_sample(made):
    make, sample = made
    assert np.array_equal(make().images, sample.images)
    assert not np.array_equal(make(seed=1).truth, sample.truth)


def test_seeds_are_the_truth_in_a_few_frames(made):
    sample = made[1]
    painted = sample.seeds.any((1, 2))
    assert 1 <= painted.sum() <= 3
    assert np.array_equal(sample.seeds[painted], sample.truth[painted])
    assert sample.images.shape == sample.truth.shape


def test_every_object_is_whole_and_inside_the_picture(made):
    truth, parents = made[1].truth, made[1].true_parents
    at_edge = {*truth[:, [0, -1]].ravel(), *truth[:, :, [0, -1]].ravel()}
    assert not at_edge & {*truth[0][truth[0] > 0], *parents}
    for label in range(1, truth.max() + 1):
        pieces = "".join(str(ndi.label(frame == label, np.ones((3, 3)))[1]) for frame in truth)
        assert set(pieces.strip("0")) == {"1"}


def test_the_walker_goes_the_way_that_its_mode_says(walker_sample):
    columns = [np.nonzero(frame)[1].mean() for frame in walker_sample.training_labels]
    said = np.array(walker_sample.training_modes[1:]) == "right"
    assert np.mean((np.diff(columns) > 0) == said) > 0.97


def test_the_cells_touch(cells_sample):
    left, right = cells_sample.truth[..., :-1], cells_sample.truth[..., 1:]
    assert ((left != right) & (left > 0) & (right > 0)).any((1, 2)).mean() > 0.9


def test_two_cells_round_up_brighten_and_divide_and_one_enters(cells_sample):
    truth, images = cells_sample.truth, cells_sample.images
    assert cells_sample.true_parents == {6: 2, 7: 2, 8: 4, 9: 4}
    for mother, daughters, birth in (2, {6, 7}, 17), (4, {8, 9}, 37):
        assert {*truth[birth - 1].ravel()} ^ {*truth[birth].ravel()} == {mother, *daughters}
        before, then = (
            regionprops(truth[t] * (truth[t] == mother), images[t])[0] for t in (birth - 8, birth - 2)
        )
        assert then.intensity_mean > 1.3 * before.intensity_mean and then.eccentricity < before.eccentricity
    assert 10 not in truth[24] and 10 in truth[30, :, -1] and 10 in truth[49]


@pytest.mark.parametrize(("name", "least_iou"), [("walker", 0.88), ("worm", 0.92), ("cells", 0.92)])
def test_the_defaults_give_the_outlines_and_the_modes(name, least_iou):
    sample = getattr(samples, name)()
    if sample.training_labels is None:
        model = nsd.fit(sample.seeds, sample.images)
    else:
        model = nsd.fit(sample.training_labels, sample.training_images, modes=sample.training_modes)
    result = nsd.segment(sample.images, model, sample.seeds)
    for label in range(1, sample.truth.max() + 1):
        found, true = result.labels == label, sample.truth == label
        both, either = (found & true).sum((1, 2)), (found | true).sum((1, 2))
        # The first sliver of a cell that enters, which may be one pixel, need not be found.
        scored = found.any((1, 2)) | (true.sum((1, 2)) > 0.1 * true.sum((1, 2)).max())
        assert np.mean(both[scored] / either[scored]) > least_iou
    assert result.parents == sample.true_parents
    if sample.true_modes:
        said, true = result.weights.idxmax(axis=1).to_numpy(), np.array(sample.true_modes)
        assert np.mean(said == true) > 0.88
        assert min(np.mean(said[true == mode] == mode) for mode in set(true)) > 0.7

"""label_objects on scenes whose objects are known, on noise, and on bad input."""

import tracemalloc

import numpy as np
import PIL.Image
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage
from skimage import data
from skimage.color import rgb2gray
from skimage.measure import regionprops_table
from skimage.transform import rescale

from sklearn_areascale.datasets import make_coins
from sklearn_areascale.metrics import object_f1
from sklearn_areascale.morphology import label_objects

IMAGE, TRUTH = make_coins(random_state=0)
LABELS = label_objects(IMAGE)
ROWS, COLUMNS = np.indices(IMAGE.shape)
PHOTO = data.coins()
RAMP = np.linspace(0, 1, PHOTO.shape[1])


def iou(labels, truth):
    return np.count_nonzero((labels > 0) & (truth > 0)) / np.count_nonzero((labels > 0) | (truth > 0))


def photographed(drawing, blur=1.0, noise=4):
    return np.random.default_rng(0).normal(ndimage.gaussian_filter(1.0 * drawing, blur), noise)


def assert_finds(image, truth, least_iou, **options):
    labels = label_objects(image, **options)
    assert labels.max() == ndimage.label(truth)[1]
    assert iou(labels, truth) >= least_iou


def test_labels_number_separate_objects_in_order():
    assert LABELS.dtype == np.int32
    assert_array_equal(LABELS, ndimage.label(LABELS)[0])
    assert np.mean((LABELS > 0) == (TRUTH > 0)) > 0.995


@pytest.mark.parametrize(
    "photo",
    [
        PHOTO,
        255 - PHOTO,
        PHOTO + 150 * RAMP,
        PHOTO - 150 * RAMP,
        PHOTO * (1 - 0.6 * RAMP),
        PHOTO[::2, ::2],
        ndimage.zoom(PHOTO, 3),
        rescale(PHOTO, 3),
        np.pad(PHOTO, 10),
        np.pad(PHOTO, 10, constant_values=255),
        np.vstack([PHOTO / 255, np.full((12, PHOTO.shape[1]), -9999)]),
        np.hstack([PHOTO / 255, np.full((len(PHOTO), 12), 3e38)]).astype(np.float32),
    ],
)
def test_the_photograph_has_24_coins(photo):
    assert label_objects(photo).max() == 24


@pytest.mark.parametrize(
    ("options", "least_iou"),
    [
        ({"dark": True}, 0.97),
        ({"noise": 60}, 0.85),
        ({"blur": 3}, 0.9),
        ({"texture": 40}, 0.85),
        ({"impulse_noise": 0.1}, 0.95),
        ({"areas": (12, 30), "counts": 40}, 0.8),
        ({"areas": (20, 5000), "counts": (20, 1)}, 0.97),
        ({"areas": (15000,), "counts": 1}, 0.98),
        ({"shape": (600, 600), "areas": (200,), "counts": 1, "noise": 15}, 0.9),
        ({"shape": (24, 24), "areas": (100,), "counts": 1}, 0.9),
        ({"shape": (2000,), "areas": (15, 50)}, 0.95),
        ({"shape": (300,), "areas": (15, 40), "dark": True}, 0.95),
        ({"shape": (40, 40, 40), "areas": (300, 1500), "counts": 3, "dark": True}, 0.93),
    ],
    ids=str,
)
def test_generated_scenes(options, least_iou):
    assert_finds(*make_coins(random_state=0, **options), least_iou)


def balls(shape, centres, radius, spacing=1):
    """A label image in which each pixel within the radius of a centre goes to the nearest."""
    places = np.moveaxis(np.indices(shape), 0, -1) * spacing
    distances = np.linalg.norm(places[..., None, :] - np.array(centres), axis=-1)
    return (distances.argmin(axis=-1) + 1) * (distances.min(axis=-1) < radius)


@pytest.mark.parametrize("radius", [6, 14, 40])
def test_touching_discs_come_apart(radius):
    steps = [(2, 2), (2, 3.8), (3.55, 2.9), (6, 2), (7.3, 3.3), (3, 7), (6, 6), (6, 7.85), (7.8, 6)]
    truth = balls((10 * radius,) * 2, radius * np.array(steps), radius)
    assert object_f1(truth, label_objects(photographed(100 * (truth > 0)))) == 1


@pytest.mark.parametrize("thickness", [1, 3])
def test_touching_balls_come_apart_in_thick_slices(thickness):
    centres = [
        (14, 14, 14),
        (14, 14, 30),
        (28, 22, 22),
        (20, 46, 16),
        (34, 50, 24),
        (16, 40, 48),
        (32, 40, 48),
    ]
    fine = balls((48, 64, 64), centres, 9)
    truth, image = fine[::thickness], photographed(100 * (fine > 0), noise=8)[::thickness]
    assert object_f1([truth], [label_objects(image, spacing=(thickness, 1, 1))]) == 1


def test_rods_and_worms_stay_whole():
    worms = (np.abs(ROWS % 40 - 20 - 8 * np.sin(COLUMNS / 12)) < 4) & (np.abs(COLUMNS - 80) < 65)
    rods = (np.abs(ROWS % 20 - 10) < 5) & (np.abs(COLUMNS % 80 - 40) < 30)
    for drawing in (worms, rods):
        assert_finds(photographed(-100 * drawing), drawing, 0.9)


@pytest.mark.parametrize(("side", "radius"), [(100, 1.5), (640, 250)])
def test_objects_from_3_to_500_pixels_across(side, radius):
    centres = (
        [(320, 320)] if radius > 100 else [(y, x) for y in range(10, 100, 20) for x in range(12, 100, 15)]
    )
    truth = balls((side, side), centres, radius)
    assert object_f1(truth, label_objects(photographed(100 * (truth > 0), blur=0.6))) == 1


@pytest.mark.parametrize("radius", [1.5, 2])
@pytest.mark.parametrize("noise", [3, 6, 12])
def test_tiny_sharp_dots_are_all_found(radius, noise):
    truth = balls((100, 100), [(y, x) for y in range(10, 100, 20) for x in range(12, 100, 15)], radius)
    image = np.random.default_rng(0).normal(ndimage.gaussian_filter(100.0 * (truth > 0), 0.5), noise)
    assert object_f1(truth, label_objects(image)) == 1


@pytest.mark.parametrize("surround", [0, 255])
@pytest.mark.parametrize("count", [5, 30])
def test_a_dish_is_no_object(surround, count):
    colonies = np.pad(make_coins((200, 200), areas=(120,), counts=count, random_state=0)[1], 50)
    dish = np.hypot(*np.indices((300, 300)) - 150) < 146
    assert_finds(photographed(np.where(dish, 140 - 70 * colonies, surround)), colonies, 0.85)


def test_a_rougher_ground_is_no_cliff():
    truth = np.hypot(*np.indices((390, 390)) % 30 - 15) < 8
    ground = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=truth.shape), 2)
    for spread in (16, 18, 20, 22):
        labels = label_objects(photographed(spread * ground / ground.std() - 70 * truth))
        assert object_f1(truth, labels) > 0.9


def test_dim_nuclei_are_found_and_nucleoli_are_no_holes():
    truth = np.hypot(*np.indices((240, 240)) % 60 - 30) < 18
    nucleoli = np.hypot(*(np.indices(truth.shape) + 5) % 60 - 30) < 4
    gains = np.where(ndimage.label(truth)[0] % 4, 1, 0.2)
    labels = label_objects(photographed(200 * gains * (truth - 0.8 * nucleoli), noise=2))
    assert object_f1(truth, labels) == 1 and labels[nucleoli].all()


def test_the_threshold_is_the_least_score():
    image = PHOTO + np.random.default_rng(0).normal(0, 40, PHOTO.shape)
    labels, scores = label_objects(image, return_scores=True)
    assert len(scores) == labels.max() and 0.5 <= scores.min() <= scores.max() <= 1
    least = np.sort(scores)[9:11].mean()
    fewer, better = label_objects(image, threshold=least, return_scores=True)
    assert_array_equal(np.sort(better), np.sort(scores)[10:])
    assert fewer.max() == labels.max() - 10


def test_limits_choose_between_cells_and_their_nuclei():
    radius = np.hypot(*np.indices((280, 280)) % 70 - 35)
    image = photographed(60 * (radius < 28) + 70 * (radius < 10))
    assert_finds(image, radius < 10, 0.9, max_area=600)
    assert_finds(image, radius < 28, 0.9, min_area=1000)


@pytest.mark.parametrize("channel_axis", [0, -1])
def test_colour_tells_objects_from_an_equally_bright_background(channel_axis):
    colour = np.stack([IMAGE, 255 - IMAGE, np.full_like(IMAGE, 255)], channel_axis)
    assert_array_equal(label_objects(colour, channel_axis=channel_axis), LABELS)


def test_threads_change_nothing():
    assert_array_equal(label_objects(PHOTO, n_jobs=2), label_objects(PHOTO))


def test_crowded_scenes_are_not_noise_and_their_network_is_the_background():
    discs = (ROWS % 8 - 4) ** 2 + (COLUMNS % 8 - 4) ** 2 < 9
    assert_finds(photographed(100 * discs, blur=0.7), discs, 0.9)
    cubes = (ROWS % 20 > 3) & (COLUMNS % 20 > 3)
    assert_finds(photographed(-100 * cubes), cubes, 0.95)


def test_one_very_bright_object_does_not_hide_the_others():
    objects = ndimage.label(TRUTH)[0]
    assert_finds(photographed(np.where(objects == 5, 2000, 100) * (objects > 0)), TRUTH, 0.95)


def test_objects_of_a_twentieth_of_their_neighbours_contrast_are_found():
    numbers = ndimage.label(TRUTH)[0]
    assert_finds(photographed(np.where(numbers % 2, 200, 10) * (TRUTH > 0), noise=1), TRUTH > 0, 0.9)


@pytest.mark.parametrize("inner", [25, 42])
def test_a_lone_ring_is_the_object_and_not_its_hole(inner):
    distance = np.hypot(ROWS - 80, COLUMNS - 80)
    ring = (inner < distance) & (distance < 50)
    assert_finds(photographed(100 * ring), ring, 0.9)


def test_wide_balls_are_found_deep_in_noise():
    volume, truth = make_coins((50, 80, 80), areas=(14_000,), counts=2, noise=0, random_state=0)
    assert_finds(np.random.default_rng(0).normal(volume, 160), truth > 0, 0.75)


def test_dim_objects_are_found_in_the_glow_of_a_bright_one():
    dim = (ROWS % 32 - 16) ** 2 + (COLUMNS % 32 - 16) ** 2 < 40
    bright = np.hypot(ROWS - 80, COLUMNS - 93) < 7
    assert label_objects(photographed(60 * dim + 300 * bright, blur=2, noise=1))[80, [78, 93]].all()


def test_crowded_objects_are_found_under_a_light_far_stronger_than_they_are():
    discs = (ROWS % 40 - 20) ** 2 + (COLUMNS % 40 - 20) ** 2 < 300
    assert_finds(photographed(20 * discs + COLUMNS, noise=5), discs, 0.93)


def test_etched_objects_are_whole_though_their_middles_are_as_bright_as_the_matrix():
    outside = np.hypot(ROWS % 80 - 40, COLUMNS % 80 - 40) - 30
    relief = np.sign(outside) * np.exp(-np.abs(outside) / 8)
    assert_finds(photographed(30 * relief), outside < 0, 0.95, polarity="bottom")


def test_a_caption_does_not_hide_faint_objects():
    image, truth = make_coins((300, 380), random_state=0)
    caption = 255 * (data.page()[8:40, :380] < 110)
    labels = label_objects(np.vstack([100 + image / 8, caption]))
    assert iou(labels[:300], truth) > 0.9


def test_hot_pixels_do_not_hide_objects():
    image = IMAGE.astype(np.uint16)
    image[::17, ::13] = 65535
    assert_finds(image, TRUTH, 0.95)


def test_pinholes_are_filled_and_true_holes_are_not():
    radius = np.hypot(ROWS - 80, COLUMNS - 80)
    ring = (radius > 20) & (radius < 60)
    labels = label_objects(photographed(100 * (ring & (np.hypot(ROWS - 80, COLUMNS - 40) > 4))), "top")
    assert labels.max() == labels[80, 40] == 1 and labels[80, 80] == 0


@pytest.mark.parametrize(
    "image",
    [
        IMAGE.astype(np.uint16) * 257,
        IMAGE.astype(">i4") - 1000,
        IMAGE.astype(np.uint64) + np.uint64(2**63),
        IMAGE.astype(np.float16),
        IMAGE.astype(np.longdouble),
        IMAGE / 255,
        IMAGE * 1e300,
        IMAGE * 1e-300,
        np.asfortranarray(IMAGE),
        IMAGE[np.newaxis, :, :, np.newaxis],
        PIL.Image.fromarray(IMAGE),
    ],
    ids=lambda image: str(getattr(image, "dtype", "Pillow")),
)
def test_dtype_unit_and_layout_do_not_matter(image):
    labels = label_objects(image)
    assert labels.shape == np.shape(image)
    assert_array_equal(labels.squeeze(), LABELS)


def test_polarity_is_found_or_obeyed():
    labels, polarity = label_objects(255 - IMAGE, return_polarity=True)
    assert polarity == "bottom"
    assert_array_equal(labels, LABELS)
    bright, dark = TRUTH == 1, TRUTH == 2
    both = photographed(60 * bright - 60 * dark)
    assert_finds(both, bright, 0.95, polarity="top")
    assert_finds(both, dark, 0.95, polarity="bottom")


@pytest.mark.parametrize("connectivity", [1, 2])
def test_a_binary_image_gives_its_components_exactly(connectivity):
    drawing = np.zeros((20, 30), bool)
    drawing[2:6, 2:6] = drawing[6:10, 6:10] = drawing[15, 3:20] = drawing[2, 20] = True
    expected = ndimage.label(drawing, ndimage.generate_binary_structure(2, connectivity))[0]
    for image in (drawing, 2 + drawing, 3 - drawing, 255 * drawing.astype(np.uint8), 1.0 * drawing):
        assert_array_equal(label_objects(image, connectivity=connectivity, min_area=1), expected)
    assert label_objects(drawing, connectivity=connectivity).max() == expected.max() - 1


def test_a_bool_image_gives_its_true_parts_however_large():
    assert_array_equal(label_objects(TRUTH == 0), TRUTH == 0)
    assert_array_equal(label_objects(TRUTH == 0, "bottom") > 0, TRUTH > 0)
    assert label_objects(np.ones((9, 9), bool)).all()


def test_a_label_image_gives_its_objects():
    truth = ndimage.label(make_coins((300, 300), counts=20, random_state=0)[1])[0]
    assert truth.max() == 40
    assert_array_equal(label_objects(truth), truth)
    pair = balls((60, 90), [(30, 30), (30, 56)], 16)
    assert_array_equal(label_objects(1000 * pair), pair)


@pytest.mark.parametrize("photons", [2, 0.8])
def test_few_photons_are_no_label_image(photons):
    truth = np.hypot(*np.indices((100, 100)) % 50 - 25) < 15
    counts = np.random.default_rng(0).poisson(np.where(truth, photons, 0.005))
    assert object_f1(truth, label_objects(counts)) == 1


def test_a_frame_round_a_clean_drawing_is_no_object():
    assert_finds(np.pad(255 - 155 * (TRUTH > 0), 10), np.pad(TRUTH, 10), 0.95)
    assert_finds(
        np.pad(1.0 * (TRUTH > 0), ((9, 0), (0, 0)), constant_values=-9999),
        np.pad(TRUTH, ((9, 0), (0, 0))),
        0.95,
    )


def noises(shape):
    rng = np.random.default_rng(0)
    white, ramp = rng.normal(size=shape), np.broadcast_to(np.linspace(0, 1, shape[-1]), shape)
    yield from (np.zeros(shape), np.full(shape, 7, np.uint8), ramp, (20 * ramp).astype(np.uint8), ramp**2)
    yield from (
        white,
        1 * (white > 0),
        1 * (white > 1.5),
        np.exp(white),
        white + 50 * ramp,
        rng.standard_cauchy(shape),
    )
    yield from (rng.integers(0, 256, shape, np.uint8), rng.poisson(0.3, shape))
    yield ndimage.gaussian_filter1d(white, 5)
    yield from (ndimage.gaussian_filter(1.0 * rng.poisson(0.5, shape), sigma) for sigma in (1, 2))
    for sigma, spread in ((1, 20), (2, 0.5), (3, 2), (8, 20)):
        smooth = ndimage.gaussian_filter(white, sigma)
        yield smooth.astype(np.float32)
        yield np.rint(128 + spread * (smooth - smooth.mean()) / smooth.std()).astype(np.uint8)


@pytest.mark.parametrize("shape", [(150, 150), (30, 40), (3000,), (24, 24, 24)], ids=str)
def test_blanks_and_noise_have_no_objects(shape):
    # In a tiny image, one blob of blurred noise has too few others to be compared with.
    assert sum(label_objects(image).max() for image in noises(shape)) <= (shape == (30, 40))
    assert label_objects(np.zeros(shape), return_polarity=True)[1] == "auto"


@pytest.mark.parametrize(
    "shape", [(1,), (1, 1), (2,), (2, 2), (1, 7), (3, 2, 5), (2, 40), (3, 3, 3, 3)], ids=str
)
def test_tiny_images_give_a_map_of_their_shape(shape):
    rng = np.random.default_rng(0)
    for image in (rng.random(shape), np.arange(np.prod(shape)).reshape(shape) ** 4):
        for masked in (image, np.ma.MaskedArray(image, rng.random(shape) < 0.5)):
            assert label_objects(masked, min_area=0).shape == shape


@pytest.mark.parametrize(
    "mask",
    [
        np.hypot(ROWS - 80, COLUMNS - 80) > 70,
        (ROWS % 80 < 4) | (COLUMNS % 80 < 4),
        np.random.default_rng(0).random(IMAGE.shape) < 0.05,
    ],
    ids=["field", "wells", "scattered"],
)
def test_masked_pixels_are_in_no_object_and_change_nothing(mask):
    labels = label_objects(np.ma.MaskedArray(np.where(mask, np.nan, 255 - IMAGE), mask))
    assert not labels[mask].any()
    assert regionprops_table(labels, properties=("area", "eccentricity"))["area"].sum() == np.sum(labels > 0)
    assert iou(labels, TRUTH * ~mask) > 0.95
    assert_array_equal(label_objects(np.ma.MaskedArray(np.where(mask, 1e9, 255 - IMAGE), mask)), labels)


def test_a_wholly_masked_image_has_no_objects():
    assert_array_equal(label_objects(np.ma.masked_all((20, 20))), np.zeros((20, 20)))


@pytest.mark.parametrize("spacing", [None, 0.1])
def test_limits_leave_objects_out_whole_and_include_their_ends(spacing):
    areas = np.bincount(LABELS.ravel())[1:]
    least, greatest = np.sort(areas)[[2, -2]]
    unit = (spacing or 1) ** 2
    labels = label_objects(IMAGE, min_area=least * unit, max_area=greatest * unit, spacing=spacing)
    kept = np.append(False, (areas >= least) & (areas <= greatest))
    assert_array_equal(labels, ndimage.label(kept[LABELS])[0])


def test_thick_slices_are_not_blurred_together():
    truth = np.zeros((9, 60, 60), bool)
    truth[1::2] = np.hypot(*np.indices((60, 60)) - 30) < 10
    assert_finds(np.random.default_rng(0).normal(100 * truth, 5), truth, 0.95, spacing=(8, 1, 1))


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (IMAGE, {"polarity": "dark"}, "polarity must be"),
        (IMAGE, {"connectivity": 4}, "connectivity must be"),
        (IMAGE, {"min_area": 50, "max_area": 20}, r"min_area \(50\) is above max_area \(20\)"),
        (IMAGE, {"threshold": 128}, "not a grey level"),
        (IMAGE, {"channel_axis": 2}, "does not fit"),
        (IMAGE, {"min_area": -1}, "min_area must be"),
        (IMAGE, {"max_area": np.nan}, "max_area must be"),
        (IMAGE, {"spacing": (1, 1, 1)}, "spacing must be"),
        (IMAGE, {"spacing": 0}, "must be positive"),
        (np.dstack([IMAGE] * 3), {}, "probably holds colours"),
        (np.where(TRUTH, np.inf, IMAGE), {}, "infinity"),
        (np.where(TRUTH, np.nan, IMAGE), {}, "NaN"),
        (np.broadcast_to(np.uint8(0), (50_000, 50_000)), {}, "the limit"),
    ],
)
def test_bad_input_is_refused_with_its_cause(image, options, message):
    with pytest.raises(ValueError, match=message):
        label_objects(image, **options)


def test_a_photograph_takes_under_100_bytes_a_pixel():
    photo = data.grass()
    tracemalloc.start()
    label_objects(photo)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * photo.size


# Each bound leaves room for what another training moves the figure by.
@pytest.mark.parametrize(("name", "least"), [("nuclei", 0.78), ("dibco", 0.8)])
def test_real_sets(real_data, name, least):
    folder = real_data("pixels") / name
    scores = [
        iou(
            label_objects(PIL.Image.open(path)), np.asarray(PIL.Image.open(folder / "labels" / path.name)) > 1
        )
        for path in (folder / "images").glob("*.png")
    ]
    assert np.mean(scores) > least


@pytest.mark.parametrize(
    ("name", "least", "most"),
    [("colonies", 11, 12), ("worms", 10, 20), ("dim_nuclei", 11, 12), ("grains", 320, 370)],
)
def test_real_pictures(real_data, name, least, most):
    image = np.atleast_3d(PIL.Image.open(real_data("pictures") / f"{name}.png"))
    assert least <= label_objects(image, channel_axis=-1).max() <= most


def test_lamellae_are_found_across_a_ramp_of_light(real_data):
    labels = label_objects(
        np.atleast_3d(PIL.Image.open(real_data("pictures") / "lamellae.png")), channel_axis=-1
    )
    assert labels.max() < 130 and min(np.mean(part > 0) for part in np.array_split(labels, 3, axis=1)) > 0.4


def test_the_conversion_to_grey_hardly_matters(real_data):
    tissue = PIL.Image.open(real_data("pictures") / "tissue.png")
    one, other = label_objects(rgb2gray(tissue)), label_objects(tissue.convert("L"))
    assert one.max() > 200 and object_f1(one, other) > 0.9


def test_dim_nuclei_are_found_beside_dividing_ones(real_data):
    image, truth = (
        np.asarray(PIL.Image.open(real_data("pixels") / "nuclei" / part / "6.png"))
        for part in ("images", "labels")
    )
    assert iou(label_objects(image), truth > 1) > 0.8


def test_small_discs_that_fill_the_image_are_found():
    rng = np.random.default_rng(0)
    rows, columns = np.indices((180, 180)) % 9 - 4
    discs = np.hypot(rows, columns) < np.kron(rng.uniform(2.6, 3.6, (20, 20)), np.ones((9, 9)))
    image = ndimage.gaussian_filter(100.0 * discs, 1) + rng.normal(0, 8, discs.shape)
    assert 390 <= label_objects(image).max() <= 400

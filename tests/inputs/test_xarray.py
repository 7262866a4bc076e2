"""DataArrays: names settle channels and align labels, no-data masks, and results keep their coordinates."""

import pickle

import dask
import numpy as np
import pytest
import rasterio
import rioxarray
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from sklearn_areascale import (
    AOCScaleSpace,
    ChannelTransformer,
    GaussianFeatures,
    HatFeatures,
    ICMSegmenter,
    ObjectSegmenter,
    PixelClassifier,
    PixelFeatures,
    SizeSegmenter,
    TextureClassifier,
    metrics,
    morphology,
    plot,
)
from sklearn_areascale.datasets import make_coins

# Square, so that a transposed map would fit.
GREY, TRUTH = make_coins((48, 48), areas=(40, 150), counts=2, random_state=0)
BANDS = np.stack([GREY, GREY[::-1] // 4 + 1, 255 - GREY // 2])
HOLE = np.zeros(GREY.shape, bool)
HOLE[:9, :20] = True
COORDS = {"y": 5000 - 10.0 * np.arange(48), "x": 300 + 10.0 * np.arange(48)}


def named(values, dims=None, **attrs):
    dims = dims or ("band", "y", "x")[-np.ndim(values) :]
    return xr.DataArray(values, {dim: COORDS[dim] for dim in dims if dim in COORDS}, dims, attrs=attrs)


def holed(values, how):
    """A DataArray with no data in the hole, and the masked array that it stands for."""
    values = values.astype("f4" if how == "nan" else "i2")
    array = named(np.where(HOLE, values.dtype.type(np.nan if how == "nan" else -9999), values))
    masked = np.ma.MaskedArray(array.values, np.broadcast_to(HOLE, values.shape))
    return array if how == "nan" else array.assign_attrs({how: -9999}), masked


def channel_sum(image):
    return image.sum(axis=image.shape.index(3))


def classifier(**options):
    return PixelClassifier(AOCScaleSpace((0, 80)), GaussianNB(), **{"unlabeled": None} | options)


def assert_on_the_grid(result, expected, dims=("y", "x")):
    assert result.dims == dims
    for dim, values in COORDS.items():
        assert_array_equal(result[dim], values)
    assert_array_equal(result, expected)


LABELS = {
    "transposed": named(TRUTH).T,
    "upside down": named(TRUTH).sortby("y"),
    "both, as a raster of one band": named(TRUTH[None]).sortby("y").transpose("x", "band", "y"),
    "coordinates rounded": named(TRUTH).assign_coords(x=COORDS["x"] + 0.01),
    "no coordinates": xr.DataArray(TRUTH.T, dims=("x", "y")),
    "no names": xr.DataArray(TRUTH),
    "other names": xr.DataArray(TRUTH, dims=("row", "column")),
    "synonyms": named(TRUTH).sortby("y").rename(y="latitude", x="X").T,
    "plain": TRUTH,
}


@pytest.mark.parametrize("form", ["bare", "list", "stack", "lazy"])
@pytest.mark.parametrize("name", LABELS)
def test_labels_are_laid_over_their_image(name, form):
    expected = classifier().fit(BANDS, TRUTH)
    X, y = named(BANDS), LABELS[name]
    if form == "lazy":
        X, y = X.chunk(20), y if name == "plain" else y.chunk(30)
    elif form != "bare":
        X, y = [X] if form == "list" else xr.concat([X, X], "time"), [y] * (1 + (form == "stack"))
    model = classifier().fit(X, y)
    assert_allclose(model.estimator_.theta_, expected.estimator_.theta_)
    assert model.score(X, y) == pytest.approx(expected.score(BANDS, TRUTH))


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("wrap", [named, np.asarray])
def test_each_image_of_a_list_may_have_its_own_order(wrap, lazy):
    X = [each.chunk(20) if lazy else each for each in (named(GREY), named(GREY).T)]
    y = [wrap(TRUTH), wrap(TRUTH).T]
    model = classifier().fit(X, y, sample_weight=[wrap(GREY), wrap(GREY).T])
    expected = classifier().fit([GREY] * 2, [TRUTH] * 2, sample_weight=[GREY] * 2)
    assert_allclose(model.estimator_.theta_, expected.estimator_.theta_)
    assert model.score(X, y) == pytest.approx(expected.score(GREY, TRUTH))


def test_a_stack_of_labels_and_its_weights_are_aligned_too():
    X = named(np.stack([GREY, GREY[::-1]]), ("time", "y", "x")).assign_coords(time=["may", "june"])
    y = X.copy(data=np.stack([TRUTH, TRUTH[::-1]]))
    expected = classifier().fit(X.values, y.values, sample_weight=X.values)
    model = classifier().fit(X, y[::-1].transpose("x", "y", "time"), sample_weight=X.T)
    assert_allclose(model.estimator_.theta_, expected.estimator_.theta_)
    assert_on_the_grid(model.predict(X), expected.predict(X.values), X.dims)
    assert_allclose(
        cross_val_score(model, X, y.transpose("time", "x", "y"), cv=2),
        cross_val_score(model, X.values, y.values, cv=2),
    )


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (named(TRUTH).assign_coords(x=COORDS["x"] + 10), "lie elsewhere.*'x'"),
        (xr.DataArray(TRUTH.T, dims=("x", "down")), "the same names"),
        (named(TRUTH).assign_attrs(nodata="none"), "'none'.* no number"),
        (named(TRUTH)[:40], r"shape \(40, 48\)"),
    ],
)
def test_labels_of_other_pixels_are_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        classifier().fit(named(GREY), labels)


@pytest.mark.parametrize(
    "dims", [("band", "y", "x"), ("y", "x", "channel"), ("Y", "C", "X"), ("a", "b", "rgb")]
)
@pytest.mark.parametrize(
    "model",
    [AOCScaleSpace((0, 80)), GaussianFeatures(), HatFeatures(), PixelFeatures(channel_sum)],
    ids=lambda model: type(model).__name__,
)
def test_names_settle_the_channels(model, dims):
    axis = next(at for at, dim in enumerate(dims) if dim in ("band", "channel", "C", "rgb"))
    values = np.moveaxis(BANDS, 0, axis)
    expected, model = clone(model).set_params(channel_axis=axis).fit([values]), clone(model)
    assert_array_equal(model.fit_transform(named(values, dims)), expected.transform([values]))
    assert_array_equal(model.get_feature_names_out(), expected.get_feature_names_out())
    assert_array_equal(pickle.loads(pickle.dumps(model)).transform(values), expected.transform([values]))


def test_textures_with_named_channels():
    tiles, y = [np.roll(BANDS // (1 + k % 2), 5 * k, -1) for k in range(4)], [0, 1] * 2
    model = TextureClassifier(changes=["blur"], n_copies=1)
    expected = clone(model).set_params(channel_axis=0).fit(tiles, y).predict_proba(tiles)
    X = xr.concat(map(named, tiles), "sample")
    assert_array_equal(model.fit(X, y).predict_proba(X), expected)
    assert model.altered_copies(X[0])[0].shape[0] == 3


def test_names_overrule_the_place_that_channel_axis_gives():
    model = classifier().fit(np.moveaxis(BANDS, 0, -1), TRUTH)
    assert_on_the_grid(model.predict(named(BANDS)), model.predict(np.moveaxis(BANDS, 0, -1)))


@pytest.mark.parametrize("options", [{}, {"channel_axis": 0}])
def test_labels_or_channel_axis_settle_a_name_that_says_nothing(options):
    X = named(BANDS, ("feature", "y", "x"))
    model = classifier(**options).fit(X, named(TRUTH).T)
    assert_on_the_grid(
        model.predict(X.transpose("y", "x", "feature")), classifier().fit_predict(BANDS, TRUTH)
    )


def test_a_fitted_model_follows_the_names_of_dimensions_and_channels():
    X = named(BANDS).assign_coords(band=["red", "green", "nir"])
    model = PixelClassifier(GaussianFeatures(), GaussianNB(), None, spacing=(1, 3)).fit(X, TRUTH)
    other = X.sel(band=["nir", "red", "green"]).transpose("x", "y", "band")
    assert_on_the_grid(model.predict(other), model.predict(BANDS).T, ("x", "y"))
    assert model.score(other, TRUTH.T) == model.score(other, named(TRUTH)) == model.score(BANDS, TRUTH)
    with pytest.raises(ValueError, match=r"channels \['red', 'green', 'blue'\]"):
        model.predict(X.assign_coords(band=["red", "green", "blue"]))
    with pytest.raises(ValueError, match=r"X.transpose\(..., 'y', 'x'\)"):
        AOCScaleSpace().fit(X).transform(other)


@pytest.mark.parametrize(
    ("bands", "are_names"), [([665, 560, 842], True), ([b"r", b"g", b"n"], True), ([1, 2, 3], False)]
)
def test_wavelengths_name_channels_and_band_numbers_only_count_them(bands, are_names):
    X = named(BANDS).assign_coords(band=bands)
    model = classifier().fit(X, TRUTH)
    assert_array_equal(model.predict(X[::-1]), model.predict(BANDS if are_names else BANDS[::-1]))
    assert_array_equal(model.predict(X.assign_coords(band=[664.6, 559.8, 832.8])), model.predict(BANDS))


def test_z_makes_a_volume_and_dimensions_of_length_one_are_no_axes():
    volume = named(BANDS, ("z", "y", "x"))
    assert AOCScaleSpace().fit(volume).n_dims_in_ == 3
    assert AOCScaleSpace().fit(volume.rename(z="time")).n_dims_in_ == 2
    plane = xr.DataArray(GREY[None, None, None], dims=list("TCZYX"))
    labels = ICMSegmenter(2, random_state=0).fit_predict(plane)
    assert labels.dims == tuple("TZYX")
    assert_array_equal(labels[0, 0], ICMSegmenter(2, random_state=0).fit_predict(GREY))
    assert_array_equal(
        morphology.area_opening(plane, 9, 2), morphology.area_opening(GREY, 9, 2)[None, None, None]
    )
    assert AOCScaleSpace(spacing=(2, 1, 1)).fit(plane).n_dims_in_ == 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: AOCScaleSpace().fit(named(BANDS.T, ("x", "y", "feature"))), "Name its channels"),
        (lambda: AOCScaleSpace().fit([named(BANDS.T, ("x", "y", "feature"))]), "Name its channels"),
        (lambda: AOCScaleSpace().fit(GREY).transform(named(BANDS)), "3 channels along 'band'"),
        (lambda: AOCScaleSpace().fit(GREY).transform(named(BANDS, ("z", "y", "x"))), "do not make 2-D"),
        (lambda: AOCScaleSpace(channel_axis=-1).fit(named(BANDS, ("f", "y", "x"))), "no channels where"),
        (lambda: AOCScaleSpace().fit(xr.DataArray(BANDS.T)), "probably holds colour"),
        (lambda: AOCScaleSpace().fit(xr.concat([named(BANDS)] * 2, "variable")), "Both of"),
        (lambda: morphology.component_tree(named(BANDS)), r"isel\(band=0\)"),
        (lambda: cross_val_score(classifier(), named(BANDS), named(BANDS), cv=3), "cut X along 'band'"),
        (lambda: AOCScaleSpace().fit(named(GREY).to_dataset(name="a")), "to_dataarray"),
        (lambda: AOCScaleSpace().fit(named(GREY).to_dataset(name="a").chunk()), "to_dataarray"),
    ],
)
def test_names_that_do_not_fit_are_refused(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


FILTERS = {
    "area_opening": lambda image: morphology.area_opening(image, 60),
    "area_close_open": lambda image: morphology.area_close_open(image, 60, 2, spacing=(1, 2)),
    "grain_filter": lambda image: morphology.grain_filter(image, 60),
    "diameter_closing": lambda image: morphology.diameter_closing(image, 9),
}


@pytest.mark.parametrize("how", ["_FillValue", "nodata", "nan"])
@pytest.mark.parametrize("name", FILTERS)
def test_filters_work_on_each_channel_and_keep_no_data_as_it_was(name, how):
    image, masked = holed(BANDS, how)
    image = image.assign_attrs(units="K").rename("heat").transpose("y", "band", "x")
    expected = np.stack([np.where(HOLE, band.data, FILTERS[name](band).data) for band in masked], axis=1)
    result = FILTERS[name](image)
    xr.testing.assert_identical(result, image.copy(data=expected))
    assert result.dtype == image.dtype
    if name.startswith("area"):
        with dask.config.set(scheduler=lambda *_, **__: pytest.fail("It was computed.")):
            lazy = FILTERS[name](image.chunk(20))
        xr.testing.assert_identical(lazy.compute(), result)
        assert type(lazy.compute().data) is np.ndarray


def test_the_other_functions_keep_coordinates():
    image, masked = holed(GREY, "_FillValue")
    space = morphology.area_scale_space(image, iter([50, 0]))
    assert_on_the_grid(space, morphology.area_scale_space(masked, [50, 0]).data, ("scale", "y", "x"))
    assert_array_equal(space.scale, [50, 0])
    hat = morphology.connected_top_hat(masked).astype(float).filled(np.nan)
    assert_on_the_grid(morphology.connected_top_hat(image), hat)
    assert_on_the_grid(next(morphology.iter_hats(image)), hat)
    assert_on_the_grid(morphology.object_scale(image)[1], morphology.object_scale(masked)[1].filled(-1))
    assert_on_the_grid(morphology.split_objects(named(TRUTH[None])), morphology.split_objects(TRUTH))
    assert_on_the_grid(
        morphology.label_objects(named(BANDS)), morphology.label_objects(BANDS, channel_axis=0)
    )
    assert_array_equal(morphology.granulometry(image), morphology.granulometry(masked))
    tree, twin = morphology.component_tree(image), morphology.component_tree(masked)
    assert_on_the_grid(tree.filter(tree.area > 9), twin.filter(twin.area > 9).data)
    assert_on_the_grid(tree.labels(tree.area < 200), twin.labels(twin.area < 200).filled(-1))
    assert_array_equal(tree.accumulate_pixels(named(TRUTH).T), twin.accumulate_pixels(TRUTH))


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("how", ["_FillValue", "nan"])
@pytest.mark.parametrize("model", [classifier(), ObjectSegmenter(), SizeSegmenter()], ids=type)
def test_label_maps_mark_no_data_with_minus_one(model, how, lazy):
    image, masked = holed(GREY, how)
    expected = clone(model).fit(masked, TRUTH if hasattr(model, "unlabeled") else None).predict(masked)
    model = clone(model).fit(image, TRUTH if hasattr(model, "unlabeled") else None)
    result = model.predict(image.chunk(20) if lazy else image)
    assert bool(result.chunks) == lazy and result.attrs == {"_FillValue": -1} and result.dtype.kind == "i"
    assert_on_the_grid(result, expected.filled(-1))
    assert model.score(image, named(TRUTH).T) == model.score(masked, TRUTH)


@pytest.mark.parametrize(
    ("labels", "unlabeled", "fill"),
    [
        (TRUTH.astype("u1") + 1, 0, 0),
        (TRUTH.astype("u1"), None, -1),
        (TRUTH > 0, None, -1),
        (TRUTH - 1, None, np.nan),
        (np.array(["soil", "bush", "tree"])[TRUTH], "", ""),
    ],
)
def test_the_no_data_value_of_a_map_is_no_class(labels, unlabeled, fill):
    image, masked = holed(GREY, "nan")
    result = classifier(unlabeled=unlabeled).fit_predict(image, labels)
    assert_array_equal(result.values[HOLE], fill)
    assert_array_equal(result.attrs.get("_FillValue", np.nan), fill)
    assert_array_equal(
        result.values[~HOLE], classifier(unlabeled=unlabeled).fit_predict(masked, labels)[~HOLE]
    )


def test_no_data_in_labels_is_unlabelled():
    expected = classifier().fit(GREY, np.ma.MaskedArray(TRUTH, HOLE)).estimator_.theta_
    for how in ("_FillValue", "nan"):
        assert_array_equal(
            classifier(unlabeled="auto").fit(GREY, holed(TRUTH, how)[0]).estimator_.theta_, expected
        )


def test_a_comparison_inherits_no_data_in_vain_and_text_names_it_too():
    mask = named(TRUTH > 0, _FillValue=0)
    assert_array_equal(classifier().fit_predict(GREY, mask), classifier().fit_predict(GREY, TRUTH > 0))
    image, masked = holed(GREY, "nodata")
    assert_array_equal(
        morphology.granulometry(image.assign_attrs(nodata="-9999")), morphology.granulometry(masked)
    )


def test_probabilities_of_a_grey_raster_are_bands():
    X = named(GREY)
    assert classifier().fit(X, TRUTH).predict_proba(X).dims == ("class", "y", "x")


def test_names_pass_through_a_pipeline():
    steps = ChannelTransformer(PCA(2)), classifier()
    X, values = named(BANDS).assign_coords(band=list("abc")), np.moveaxis(BANDS, 0, -1)
    expected = clone(make_pipeline(*steps)).fit(values, TRUTH).predict(values)
    assert_on_the_grid(make_pipeline(*steps).fit(X, named(TRUTH).T).predict(X), expected)
    assert steps[0].transform(X).sizes == {"band": 2, "y": 48, "x": 48}
    papers = make_pipeline(AOCScaleSpace((0, 80)), KMeans(3, random_state=0)).fit(X)
    score = metrics.clustering_accuracy_scorer
    assert score(papers, X, named(TRUTH).T) == score(papers, BANDS, TRUTH)


@pytest.mark.parametrize("metric", [metrics.mean_iou, metrics.clustering_accuracy, metrics.object_f1])
def test_metrics_align_and_mask(metric):
    true, (found, _) = named(TRUTH), holed(TRUTH, "_FillValue")
    assert metric(true, found.T) == metric([true], [found.sortby("y")]) == metric([true], found.T) == 1
    assert metric(xr.concat([true, true], "time"), [found.T] * 2) == 1
    assert metric([true] * 2, xr.concat([found.T] * 2, "time")) == 1
    assert metric(TRUTH, TRUTH.T) < 1


def test_the_intraobject_error_aligns_its_labels():
    error = metrics.intraobject_error
    assert error(named(GREY), named(TRUTH).T, [20]) == error(GREY, TRUTH, [20]) != error(GREY, TRUTH.T, [20])


def test_displays_draw_what_they_draw_for_plain_arrays():
    import matplotlib.pyplot as plt

    image, masked = holed(BANDS, "_FillValue")
    model, pictures = classifier().fit(image, TRUTH), []
    for X, labels, options in [(image, named(TRUTH).T, {}), (masked, TRUTH, {"channel_axis": 0})]:
        displays = [
            plot.LabelMapDisplay.from_estimator(model, X),
            plot.OutlineDisplay.from_estimator(model, X),
            plot.OutlineDisplay.from_predictions(X, labels, **options),
        ]
        for display in displays:
            display.figure_.canvas.draw()
            pictures.append(np.array(display.figure_.canvas.buffer_rgba()))
            plt.close(display.figure_)
    for one, other in zip(pictures[:3], pictures[3:], strict=True):
        assert_array_equal(one, other)


@pytest.mark.parametrize("options", [{}, {"masked": True}, {"chunks": 20}], ids=str)
def test_rioxarray_writes_the_results_where_the_raster_lies(tmp_path, options):
    image, masked = holed(BANDS, "_FillValue")
    image.rio.write_crs(32633).assign_attrs(long_name=("a", "b", "c")).rio.to_raster(tmp_path / "in.tif")
    with rioxarray.open_rasterio(tmp_path / "in.tif", **options) as scene:
        model = classifier(unlabeled=0).fit(scene, TRUTH.astype("u1") + 1)
        results = {
            "classes": (model.predict(scene), model.predict(masked.astype(scene.dtype))[None]),
            "odds": (
                model.predict_proba(scene),
                np.moveaxis(model.predict_proba(masked.astype(scene.dtype)), -1, 0),
            ),
            "opened": (morphology.area_opening(scene), np.ma.stack([*map(morphology.area_opening, masked)])),
        }
        for name, (result, expected) in results.items():
            result.rio.to_raster(tmp_path / f"{name}.tif")
            with rasterio.open(tmp_path / f"{name}.tif") as file:
                assert file.crs.to_epsg() == 32633 and file.transform == scene.rio.transform()
                assert np.ma.masked_invalid(file.read(masked=True)).tolist() == expected.tolist()

import numpy as np

from shiftlearn.plots.figures import figure_of, panels_by_target
from shiftlearn.plots.panels import draw_curves, draw_final, draw_samples
from shiftlearn.plots.style import new_figure
from shiftlearn.plots.summary import summary_table, varying
from shiftlearn.training.columns import spec_columns


def run(target="parity:d=20,k=2", shift="uniform", needed=5, **more):
    record = {"target": target, "shift": shift, "test": "uniform", "noise": 0, "batch": 10}
    record |= spec_columns(record)
    outcome = {"converged_at": needed, "samples": 900 if needed is None else 10 * needed}
    return record | outcome | {"d": record["target.d"], "converged": bool(needed)} | more


def drawn(draw, *arguments):
    _, (axes,) = new_figure()
    draw(axes, *arguments)
    return axes


def lines(axes):
    labelled = (line for line in axes.lines if not line.get_label().startswith("_"))
    return {line.get_label(): line.get_xydata().tolist() for line in labelled}


def band(axes):
    heights = axes.collections[0].get_paths()[0].vertices[:, 1]
    return heights.min(), heights.max()


def test_a_run_that_did_not_converge_stays_in_the_samples_plot():
    axes = drawn(draw_samples, [run(needed=5), run(needed=7), run(needed=None)])
    assert ("^", [900]) in [(line.get_marker(), list(line.get_ydata())) for line in axes.lines]
    assert (lines(axes)["median"], band(axes)) == ([[20, 70]], (50, 900))


def test_targets_that_differ_in_more_than_d_get_lines_of_their_own():
    families = {"parity:d={},k=2": 1, "parity:d={},k=3": 2, "fk:d={},k=3": 3}
    runs = [run(name.format(d), needed=n * d) for name, n in families.items() for d in (10, 20)]
    assert lines(drawn(draw_samples, runs)) == {
        "parity, target.k 2": [[10, 100], [20, 200]],
        "parity, target.k 3": [[10, 200], [20, 400]],
        "fk, target.k 3": [[10, 300], [20, 600]],
    }


def test_a_shift_without_the_key_on_x_is_a_baseline():
    errors = {"uniform": 0.5, "biased:p=0.1": 0.1, "biased:p=0.2": 0.2}
    runs = [run(shift=shift, test_error=error) for shift, error in errors.items()]
    assert lines(drawn(draw_final, runs, "shift.p")) == {
        "uniform": [[0.1, 0.5], [0.2, 0.5]],
        "biased": [[0.1, 0.1], [0.2, 0.2]],
    }


def test_a_curve_is_the_median_and_its_band_the_range_with_a_stopped_run_held():
    errors = [[0.5, 0], [0.5, 0, 0], [0.5, 0.5, 0.5]]
    curves = [{"step": list(range(len(each))), "clean_error": each} for each in errors]
    axes = drawn(draw_curves, [run(noise=0.1, curve=curve) for curve in curves])
    np.testing.assert_allclose(axes.lines[0].get_ydata(), [0.5, 0.1, 0.1])
    np.testing.assert_allclose(band(axes), (0.1, 0.5))
    assert lines(axes)["Bayes error"][0][1] == 0.1


def test_each_probe_has_one_axis():
    curve = {"step": [0, 1], "clean_error": [0.5, 0], "dead_units": [None, 0.5]}
    curve |= {"fourier[0]": [0, 1], "fourier[0,1]": [0, -1]}
    curve |= {f"error_by_weight[{k}]": [0.5, k / 100] for k in (0, 2, 10)}
    record = run(curve=curve, dead=True) | {column: curve[column][-1] for column in curve}
    _, dead, fourier, by_weight = figure_of(panels_by_target([record])).axes
    assert lines(dead) == {"uniform (1 dead)": [[1, 0.5]]}
    assert lines(fourier) == {"[0]": [[0, 0], [1, 1]], "[0,1]": [[0, 0], [1, -1]]}
    assert lines(by_weight) == {"uniform": [[0, 0], [2, 0.02], [10, 0.1]]}


def test_two_versions_of_a_plugin_are_never_pooled():
    assert len(summary_table([run(source="a"), run(source="b")])[1]) == 2
    assert varying([run(source="a"), run(shift="slices", source="b")]) == ["shift"]

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import butter, sosfiltfilt

from motorlib.learning.paths import augment, measure_reach, minimum_jerk, simulate_reach

START, TARGET = np.zeros(2), np.array([0.15, 0.0])
THREE = [START, [0.1, 0.08], [0.2, 0.03], TARGET]


def aimed(degrees, length=0.15):
    return length * np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


def test_minimum_jerk_peaks_at_fifteen_eighths_of_the_mean_speed():
    reach = measure_reach(*simulate_reach([START, TARGET], 0.5), START, TARGET)
    assert reach.speed.max() == pytest.approx(15 / 8 * 0.15 / 0.5, rel=1e-3)
    assert abs(reach.error) < 1e-3
    assert minimum_jerk([-1, 0.5, 2]).tolist() == [0, 0.5, 1]


@given(st.floats(10, 170), st.sampled_from([-1, 1]), st.sampled_from([-0.2, 1]))
def test_a_misdirected_reach_errs_by_the_chord(degrees, turn, side):
    path, time = simulate_reach([START, aimed(turn * degrees), TARGET], pauses=0.05)
    error = measure_reach(path, time, START, TARGET, side=side).error
    chord = 2 * 0.15 * np.sin(np.radians(degrees) / 2)
    assert error == pytest.approx(turn * np.sign(side) * chord, rel=1e-3)


def test_falling_short_is_an_error():
    reach = measure_reach(*simulate_reach([START, [0.1, 0]]), START, TARGET)
    assert reach.error == pytest.approx(0.05, rel=1e-3)


def test_the_greatest_error_of_a_bowed_reach_is_halfway():
    time = np.linspace(0, 0.5, 201)
    done = minimum_jerk(time / 0.5)
    path = np.column_stack([0.15 * done, -0.03 * np.sin(np.pi * done)])
    reach = measure_reach(path, time, START, TARGET)
    assert (reach.worst, reach.error) == (100, pytest.approx(-0.03))


def test_planted_submovements_are_found():
    path, time = simulate_reach(THREE, [0.5, 0.4, 0.3], pauses=[0.05, 0.1])
    reach = measure_reach(path, time, START, TARGET)
    np.testing.assert_allclose(time[reach.humps], [0.25, 0.75, 1.2], atol=0.003)
    np.testing.assert_allclose(time[reach.launch][[0, -1]], [0, 0.5], atol=0.003)


def test_slow_and_shallow_humps_do_not_count():
    path, time = simulate_reach([START, [0.0, 0.02], TARGET], [0.4, 0.5])  # peaks at 9 cm/s
    reach = measure_reach(path, time, START, TARGET)
    assert len(reach.humps) == 1
    assert time[reach.launch.start] == pytest.approx(0.4, abs=0.003)

    dipped = simulate_reach([START, TARGET * 0.502, TARGET], pauses=-0.22)
    assert len(measure_reach(*dipped, START, TARGET, drop=0.001).humps) > 1
    assert len(measure_reach(*dipped, START, TARGET).humps) == 1


def test_a_correction_that_begins_before_rest_belongs_to_the_launch():
    path, time = simulate_reach([START, aimed(40), TARGET], pauses=-0.2)
    reach = measure_reach(path, time, START, TARGET)
    assert len(reach.humps) == 2
    assert time[reach.launch][-1] == pytest.approx(0.8, abs=0.003)


def test_uneven_samples_and_filtered_noise_change_little():
    path, time = simulate_reach(THREE, 0.4)
    expected = np.linalg.norm(THREE[1] - TARGET)
    keep = np.random.default_rng(0).random(len(time)) < 0.5
    noisy = simulate_reach(THREE, 0.4, noise_sd=1e-4)[0]
    smooth = sosfiltfilt(butter(2, 10, fs=400, output="sos"), noisy, axis=0)
    for t, xy in [(time[keep], path[keep]), (time, smooth)]:
        reach = measure_reach(xy, t, START, TARGET)
        assert (len(reach.humps), reach.error) == (3, pytest.approx(expected, abs=1e-3))


@given(st.floats(-np.pi, np.pi), st.floats(-1, 1))
def test_the_error_is_the_same_in_any_frame(angle, shift):
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    path, time = simulate_reach(THREE)
    moved = [points @ turn + shift for points in (path, START, TARGET)]
    expected = measure_reach(path, time, START, TARGET).error
    assert measure_reach(moved[0], time + 7, *moved[1:]).error == pytest.approx(expected, rel=1e-4)


@given(st.floats(0, 3), st.floats(0, 2))
def test_augmentation_of_straight_paths_has_a_closed_form(gain, offset):
    done = minimum_jerk(np.linspace(0, 1, 50))[:, None]
    exposure = np.linspace(START, aimed(70), 7)  # sampled otherwise, and matched by distance
    shown = augment(done * aimed(20), START, TARGET, gain=gain, offset=offset, exposure=exposure)
    end = TARGET + gain * (aimed(20) - TARGET) + offset * (aimed(70) - TARGET)
    np.testing.assert_allclose(shown, done * end, atol=1e-12)


def test_no_augmentation_shows_the_path_and_no_gain_stops_at_the_target():
    path = simulate_reach(THREE)[0]
    np.testing.assert_allclose(augment(path, START, TARGET), path, atol=1e-15)
    np.testing.assert_allclose(augment(path, START, TARGET, gain=0)[-1], TARGET)


PATH, TIME = simulate_reach(THREE)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: measure_reach(PATH, TIME * 1000, START, TARGET), "seconds and metres"),
        (lambda: measure_reach(PATH, TIME[::-1], START, TARGET), "must rise"),
        (lambda: measure_reach(PATH, TIME[1:], START, TARGET), "one value for each"),
        (lambda: measure_reach(PATH.T, TIME, START, TARGET), "rows of"),
        (lambda: measure_reach(PATH * [1, np.nan], TIME, START, TARGET), "gap at row 0"),
        (lambda: measure_reach(PATH, TIME, START, START), "different points"),
        (lambda: measure_reach(PATH, TIME, START, TARGET, side=np.nan), "left"),
        (lambda: augment(PATH, START, TARGET, offset=1), "exposure"),
        (lambda: simulate_reach(THREE, [0.5, 0.5]), "3 durations and 2 pauses"),
        (lambda: simulate_reach(THREE, pauses=-0.6), "overlap"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call()

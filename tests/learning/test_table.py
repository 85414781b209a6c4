import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motorlib.learning import check_trials


def test_absent_columns_get_their_defaults_and_others_are_kept():
    trials = check_trials(pd.DataFrame({"error": [3, None], "note": ["a", "b"]}))
    assert trials["trial"].tolist() == [1, 2] and trials["note"].tolist() == ["a", "b"]
    assert trials["vision"].all() and not trials["exposure"].any() and trials["clamp"].isna().all()
    assert trials.loc[0, ["hand", "perturbation", "ea_gain", "ea_offset"]].tolist() == [3, 0, 1, 0]


def test_error_is_hand_plus_perturbation_which_a_clamp_may_lack():
    table = pd.DataFrame({"hand": [-5, -7], "perturbation": [30, None], "clamp": [None, 0]})
    assert check_trials(table)["error"].tolist() == [25, -7]


def test_every_problem_is_in_one_error():
    table = pd.DataFrame(
        {
            "subject": ["a", "a", None],
            "trial": [1, 1, 2],
            "hand": [1, "left", np.inf],
            "vision": ["yes", "maybe", 0],
            "direction": [0, None, 0],
            "Task": 1,
        }
    )
    with pytest.raises(ValueError) as caught:
        check_trials(table)
    for part in [
        "neither",
        "'Task'",
        "'subject' is",
        "'hand' must",
        "'direction' is",
        "'vision' must",
        "repeats",
    ]:
        assert part in str(caught.value)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"error": []}, "no rows"),
        ({"angle": [1]}, "needs a column"),
        ({"error": [1], "hand": [5]}, "is not 'hand'"),
        ({"hand": [1], "perturbation": [None]}, "'perturbation' is empty"),
        ({"error": [1, 2], "exposure": True, "direction": [-90, 270]}, "several exposure rows"),
    ],
)
def test_bad_tables_are_refused(columns, message):
    with pytest.raises(ValueError, match=message):
        check_trials(pd.DataFrame(columns))


@given(st.permutations(range(12)))
def test_checking_undoes_a_shuffle_and_is_idempotent(order):
    table = pd.DataFrame({"subject": [*"aaaaaaabbbbb"], "trial": range(12), "error": range(12)})
    checked = check_trials(table.iloc[order])
    assert checked["error"].tolist() == list(range(12))
    pd.testing.assert_frame_equal(check_trials(checked), checked)

"""Recordings of adaptation, as trial tables.

Every table is turned so that the first perturbation is positive, and the hand adapts towards
negative angles. A trial that is excluded keeps its row, with NaN for the hand.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import scipy

from motorlib.datasets._dataset import Source
from motorlib.io import read_table

Table = tuple[pd.DataFrame, dict[str, int]]

_PUBLISHED = {
    "One": {"rs": "R", "ls": "L", "MSE": "mse_one_rate"},
    "Two": {"rs": "R_slow", "ls": "L_slow", "rf": "R_fast", "lf": "L_fast", "MSE": "mse_two_rate"},
}


def _rotation_or_clamp(rotation: pd.Series) -> dict[str, pd.Series]:
    """Split a schedule in which a missing rotation means a clamp at zero error."""
    clamp = pd.Series(np.where(rotation.isna(), 0.0, np.nan), rotation.index)
    return {"perturbation": rotation.fillna(0.0), "clamp": clamp}


def _mirror(direction: pd.Series, where: pd.Series) -> pd.Series:
    """Reflect targets about straight ahead, as a change in the hand's sign demands."""
    return direction.mask(where, (180 - direction) % 360).astype(float)


def _complete_cycles(targets: np.ndarray) -> np.ndarray:
    """Give each lost trial a target that its cycle of four lacks, in rising order."""
    cycles = targets.astype(float).reshape(-1, 4)
    for cycle in np.flatnonzero(np.isnan(cycles).any(axis=1)):
        lost = np.isnan(cycles[cycle])
        cycles[cycle, lost] = np.setdiff1d([60, 80, 100, 120], cycles[cycle])
    return cycles.ravel()


def _read_two_rate(files: dict[str, Path]) -> Table:
    tables = []
    for group in ("active", "pause"):
        hands = pd.read_csv(files[f"{group}_reaches.csv"])
        targets = pd.read_csv(files[f"{group.title()}_Angles.csv"])
        table = hands.assign(trial=hands.index + 1).melt(["trial", "distortion"], value_name="hand")
        table = table.assign(
            subject=group + " " + table.variable.str[1:].str.zfill(2),
            group=group,
            direction=_complete_cycles(targets[table.variable.unique()].to_numpy().T),
            **_rotation_or_clamp(table.distortion),
        )[["subject", "group", "trial", "direction", "perturbation", "clamp", "hand", "variable"]]
        for rates, names in _PUBLISHED.items():
            file = files[f"{rates}_Rate_Parameters_for_{group.title()}_Reaches.csv"]
            fits = pd.read_csv(file, index_col="participant")[list(names)]
            table = table.join(fits.rename(columns=names).add_prefix("published_"), on="variable")
        tables.append(table.drop(columns="variable"))
    trials = pd.concat(tables, ignore_index=True)
    return trials, {"trials missing in the source": int(trials.hand.isna().sum())}


def _read_staircase(files: dict[str, Path]) -> Table:
    arrays = scipy.io.loadmat(files["dataForBayesianAnalysisEEG-VM.mat"])
    subject, trial = np.indices(arrays["rotation"].T.shape).reshape(2, -1) + 1
    hand, rotation = arrays["aimingError"].T.ravel(), arrays["rotation"].T.ravel()
    wild = np.abs(hand + rotation) > 30
    trials = pd.DataFrame({"subject": subject, "trial": trial}).assign(
        perturbation=rotation,
        vision=arrays["showCursor"].T.ravel() == 1,
        hand=np.where(wild, np.nan, hand),
    )
    return trials, {
        "trials missing in the source": int(np.isnan(hand).sum()),
        "trials with an error over 30°": int(wild.sum()),
    }


def _read_abrupt_ramp(files: dict[str, Path]) -> Table:
    labels = {"participant": str}
    people = pd.read_csv(files["pavlovia_participants.csv"], dtype=labels, index_col="participant")
    raw = pd.concat(
        pd.read_csv(files[f"reachdevs_{group}_{size}.csv"], dtype=labels).assign(
            group=group, rotation_size=size
        )
        for group in ("abrupt", "ramp", "steps")
        for size in (30, 60)
    )
    rehearsal = people.used & (people.index == "test")
    raw = raw[raw.participant.map(people.used & ~rehearsal)].reset_index(drop=True)
    # The source gives both directions of rotation one sign, but leaves their targets unmirrored.
    counterbalanced = raw.participant.map(people.condition) >= 3
    trials = pd.DataFrame({"subject": raw.participant}).assign(
        group=raw.group,
        rotation_size=raw.rotation_size,
        trial=raw.trialno,
        direction=_mirror(raw.target, counterbalanced),
        **_rotation_or_clamp(0 - raw.rotation),
        hand=-raw.reachdev,
    )
    return trials, {
        "people who made up less than two thirds of the rotation": int((~people.used).sum()),
        "runs labelled 'test'": int(rehearsal.sum()),
    }


def _read_clamp(files: dict[str, Path]) -> Table:
    raw = read_table(files["e1_data.mat"], sheet="T")
    hand, target = raw.hand_theta_maxradv, [raw.SN, raw.ti]
    residual = hand - hand.groupby(target).transform(_moving_average)
    wild = (hand.abs() > 90) | (residual.abs() > 3 * residual.groupby(target).transform("std"))
    hand = hand.mask(wild)
    hand -= hand.where(raw.TN.between(49, 120)).groupby(target).transform("mean")

    trials = pd.DataFrame({"subject": raw.SN.astype(int)}).assign(
        group=raw.tgtsize.round().map({6: "small", 10: "medium", 16: "big"}),
        trial=raw.TN.astype(int),
        direction=_mirror(raw.ti, raw.cond < 0),
        perturbation=0.0,
        vision=raw.fbi == 1,
        clamp=raw.cond.abs().where(raw.clampi == 1),
        hand=hand * np.sign(raw.cond),
    )
    return trials, {"trials over 90°, or 3 SD from a moving average": int(wild.sum())}


def _moving_average(values: pd.Series) -> pd.Series:
    """Average five values, and at the ends three and then one, as MATLAB's ``smooth`` does."""
    five, three = (values.rolling(width, center=True).mean() for width in (5, 3))
    return five.fillna(three).fillna(values)


SOURCES = {
    "two_rate": Source(
        read=_read_two_rate,
        description="A trial table of 64 people reaching to four targets: aligned trials (64 in "
        "the 'active' group, 96 in the 'pause' group), 160 with a rotation of 30°, 16 with the "
        "opposite one, and 48 with the error clamped at zero. Where the source lost a trial's "
        "target, it is given one that its cycle of four lacks. The 'published_' columns hold the "
        "authors' one-rate and two-rate fits of each person, and their mean squared errors.",
        units="degrees",
        licence="GPL-3.0",
        citation="Ruttle, 't Hart and Henriques (2021), Implicit motor learning within three "
        "trials, Scientific Reports, doi:10.1038/s41598-021-81031-y",
        repository="JennR1990/TwoRateProprioception",
        commit="c32c95d0023eb68dfc558629303c1c174ec4ff8d",
        files={
            "Active_Angles.csv": (
                "Published-data/Active_Angles.csv",
                "6e76912206f4b54c33dfdd63c6db7a5a9081eced9f8a6d126262b7b1b97ac53b",
            ),
            "Pause_Angles.csv": (
                "Published-data/Pause_Angles.csv",
                "b3fab2172b44f921f8c376c098d3ad7ccbf35edf3dc145450f8de91b0ccef502",
            ),
            "active_reaches.csv": (
                "Published-data/active_reaches.csv",
                "150b8dc1651c65300e7a9a7ab0ffe04aad899994692c0f0fc15ad4910947e5a4",
            ),
            "pause_reaches.csv": (
                "Published-data/pause_reaches.csv",
                "d605504254e1c409ebb5b81622e338ea3e41657e8f963b3f76351c78315f1766",
            ),
            "One_Rate_Parameters_for_Active_Reaches.csv": (
                "ana/AICs/One Rate Parameters for Active Reaches.csv",
                "e1f5c8604b95ca825f38046c1e71b1ff33060bb66d7f4217ef7ed876ae145784",
            ),
            "One_Rate_Parameters_for_Pause_Reaches.csv": (
                "ana/AICs/One Rate Parameters for Pause Reaches.csv",
                "3d47ba319214aaecfff8f6ad48835be122831d161685d97d51b946872bfd8141",
            ),
            "Two_Rate_Parameters_for_Active_Reaches.csv": (
                "ana/AICs/Two Rate Parameters for Active Reaches.csv",
                "278d06edd87575f6c4e5bfaf38b4b72bb396970266eb9b70c7d97314a5defaad",
            ),
            "Two_Rate_Parameters_for_Pause_Reaches.csv": (
                "ana/AICs/Two Rate Parameters for Pause Reaches.csv",
                "946608a37a0f9c0c1dae0e629b5891c23472f0461ee927cf9b9fe80197819fd1",
            ),
        },
    ),
    "staircase": Source(
        read=_read_staircase,
        description="A trial table of 60 people: 450 trials with no rotation, half of them without "
        "vision, then 450 in which the rotation climbs and falls between ±9° in steps of 1.5°. "
        "Errors over 30° are excluded, as the authors do. The source gives no targets.",
        units="degrees",
        licence="GPL-3.0",
        citation="Jonker et al. (2021), NeuroImage, as attributed in the repository "
        "rickvandervliet/Bayesian-behavioral-toolbox",
        repository="rickvandervliet/Bayesian-behavioral-toolbox",
        commit="30f1406c71c3c169d208c8ec61ca4c0f6b129035",
        files={
            "dataForBayesianAnalysisEEG-VM.mat": (
                "behavioral_data/dataForBayesianAnalysisEEG-VM.mat",
                "308d95a4ce15fb73572cd0edcb3a6997520d3dd8186a88a685d28d593241dad8",
            ),
        },
    ),
    "abrupt_ramp": Source(
        read=_read_abrupt_ramp,
        description="A trial table of 118 people tested online, with four targets 30° apart: 32 "
        "aligned trials, 160 with a rotation, 8 with the opposite one, and 24 with the error "
        "clamped at zero. The rotation ('rotation_size', 30° or 60°) comes at once, in a ramp of "
        "80 trials or in four steps ('group'). The source's criterion of learning is applied; its "
        "further screening by questionnaire is not. It removes no outlying trials, and they reach "
        "180°. Half of the people have their targets mirrored, to match their flipped sign.",
        units="degrees",
        licence="GPL-3.0",
        citation="'t Hart (2021), Stepped2Rate, the repository thartbm/Stepped2Rate",
        repository="thartbm/Stepped2Rate",
        commit="58b0c68ed5cfb84c69d5f7a782c51fa69cf17b62",
        files={
            "pavlovia_participants.csv": (
                "data/pavlovia_participants.csv",
                "e8252f529e25e1e760f60d1ad65b15e3e3ddb09165fd503a6c040cdd586825e2",
            ),
            "reachdevs_abrupt_30.csv": (
                "data/reachdevs_abrupt_30.csv",
                "4fd55a0a87a0574c318898355be1d7430a7afc63399cb0abce75b267b3087311",
            ),
            "reachdevs_abrupt_60.csv": (
                "data/reachdevs_abrupt_60.csv",
                "54bb5c099d8efc0752fe2487fcbac8067f66668ab62c4ee7686658c8906aeeb8",
            ),
            "reachdevs_ramp_30.csv": (
                "data/reachdevs_ramp_30.csv",
                "2c73929ecde8d6e624516ce23ef60643a73f59421bb045e479fd73710dc52fac",
            ),
            "reachdevs_ramp_60.csv": (
                "data/reachdevs_ramp_60.csv",
                "d0cc34db11ad4d28fba38f53bcbf832d1426cf5958ad9b9f8a99c06e7670e8e4",
            ),
            "reachdevs_steps_30.csv": (
                "data/reachdevs_steps_30.csv",
                "558e3f706665458e0e4f0d83750149f4e58a4887c4005683853f87e9791bab2d",
            ),
            "reachdevs_steps_60.csv": (
                "data/reachdevs_steps_60.csv",
                "5cfd8d1f33890864f3e75e7178340b4ce273a347ae56c364673efcf93cce42f7",
            ),
        },
    ),
    "clamp": Source(
        read=_read_clamp,
        description="A trial table of 48 people reaching to eight targets, which are small, medium "
        "or big ('group'): 40 trials without vision, 80 with, 640 with the error clamped at 3.5°, "
        "40 without vision and 80 with. As in the authors' analysis, the hand's angle is taken at "
        "peak radial speed, outliers are excluded, and each target's mean over trials 49 to 120 "
        "is subtracted. People with a clockwise clamp are mirrored, targets and all.",
        units="degrees",
        licence="MIT",
        citation="Kim, Parvin and Ivry (2019), The influence of task outcome on implicit motor "
        "learning, eLife 8:e39882, doi:10.7554/eLife.39882",
        repository="hyosubkim/Influence-of-task-outcome-on-implicit-motor-learning",
        commit="8fe43dc0215495325a0ce738dd8ae04076b6fddc",
        files={
            "e1_data.mat": (
                "e1_data.mat",
                "5d2d4691d19fe204bda61f93dd49366375c0d0af09473290c5078e32b5bebdfd",
            ),
        },
    ),
}

"""Recordings of motion and force."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy

from motorlib import signals
from motorlib._extras import require
from motorlib.datasets._dataset import Source

_GAIT_EVENTS = {
    "lto": "left toe-off",
    "rto": "right toe-off",
    "lhs": "left heel strike",
    "rhs": "right heel strike",
}


def _read_walking(_: dict[str, Path]) -> tuple[dict[str, Any], dict[str, int]]:
    shipped = require("spm1d", "data").data.uv1d
    walkers = [shipped.regress.SpeedGRF(subj=walker) for walker in range(10)]
    codes = [shipped.anova1.SpeedGRFcategorical(subj=walker).A for walker in range(10)]
    return {
        "force": np.array([walker.Y for walker in walkers]),
        "speed": np.array([walker.x for walker in walkers]),
        "instruction": np.array(["slow", "normal", "fast"])[np.array(codes) - 1],
    }, {}


def _read_treadmill(files: dict[str, Path]) -> tuple[dict[str, Any], dict[str, int]]:
    data, tables = {}, []
    for name, (start, stop) in {"pre": (4, np.inf), "post": (1, 57)}.items():
        data[name] = pd.read_csv(files[f"Unpert{name.title()}_data.csv"], index_col="time")
        events = pd.read_csv(files[f"Unpert{name.title()}__event.csv"])
        events.columns = events.columns.map(_GAIT_EVENTS)
        events = events.melt(var_name="event", value_name="time").dropna().sort_values("time")
        steady = events["time"].between(start, stop, inclusive="neither")
        tables.append(events.assign(recording=name, steady=steady))
    events = pd.concat(tables, ignore_index=True)[["recording", "event", "time", "steady"]]
    return data | {"events": events}, {}


def _read_finger_force(files: dict[str, Path]) -> tuple[dict[str, Any], dict[str, int]]:
    forces = np.loadtxt(files["fingerforcedata.txt"], usecols=range(4))
    total = forces.sum(axis=1)
    # The sensors' coarse steps make ties. A slope too slight to matter gives each to the earliest.
    tilt = 1e-9 * np.arange(len(total))
    peaks, _ = scipy.signal.find_peaks(total - tilt, height=20, distance=101)
    troughs, _ = scipy.signal.find_peaks(-total - tilt, height=-10, distance=101)
    starts, tops, ends = troughs[1:-1], peaks[1 : len(troughs) - 1], troughs[2:]
    time = pd.Index(np.arange(len(forces)) / 200, name="time")
    data = {"force": pd.DataFrame(forces, time, ["index", "middle", "ring", "little"])}
    for phase, edges in {"rising": (starts, tops), "falling": (tops, ends)}.items():
        cycles = [forces[first : last + 1].T for first, last in zip(*edges, strict=True)]
        data[phase] = signals.time_normalise(cycles, 100)
    return data, {"cycles that start from rest": len(peaks) - len(tops)}


SOURCES = {
    "walking": Source(
        read=_read_walking,
        description="Ten people each walked 60 times, slowly, normally or fast. 'force' (walkers, "
        "trials, 101) is the vertical ground reaction force from 0 to 100% of one stance; 'speed' "
        "and 'instruction' are (walkers, trials). It ships in the spm1d package.",
        units="force as spm1d ships it, with no unit stated; speed in m/s",
        licence="GPL-3.0",
        citation="Pataky et al. (2008), Journal of Biomechanics 41:1987–1994, "
        "doi:10.1016/j.jbiomech.2008.03.034",
    ),
    "treadmill": Source(
        read=_read_treadmill,
        description="One person walking on a treadmill, in two recordings of about a minute. 'pre' "
        "and 'post' are tables of joint angles and moments, belt speeds, positions of the feet and "
        "the centre of mass (x forward, y up), and ground reaction forces, at about 100 Hz with "
        "uneven timestamps. 'events' lists heel strikes and toe-offs; its column 'steady' is false "
        "while the walker starts or stops.",
        units="seconds, radians, metres, newtons and newton metres",
        licence="MIT",
        citation="Moore, Hnat and van den Bogert (2015), PeerJ 3:e918, doi:10.7717/peerj.918; as "
        "processed for 'Assessment of stabilizing feedback control of walking, a tutorial', "
        "doi:10.1101/2023.09.28.559516",
        repository="VU-HMS/Tutorial-stabilizing-walking",
        commit="f715621d4ca2e650d3c484f850f9def9ff2f2719",
        files={
            "UnpertPre_data.csv": (
                "ExampleData/Moore2013/UnpertPre_data.csv",
                "3d8e3ffff79b543fe57700cd35cf428404078684266a27fed050bef490746ca8",
            ),
            "UnpertPre__event.csv": (
                "ExampleData/Moore2013/UnpertPre__event.csv",
                "fed3b04e26a124dc2e19f9ccb02c8ab147a50e0397002e56ba2aa7b7c1ba7332",
            ),
            "UnpertPost_data.csv": (
                "ExampleData/Moore2013/UnpertPost_data.csv",
                "9af445dd4b6ccb8ef452342f6523513906144b12df084f9324ff2f64197d47ce",
            ),
            "UnpertPost__event.csv": (
                "ExampleData/Moore2013/UnpertPost__event.csv",
                "0a0fd61dfc0e97c6538aab2ff823dbcf9d33160b45a1c2323432c4c4b4597b30",
            ),
        },
    ),
    "finger_force": Source(
        read=_read_finger_force,
        description="One person pressing with four fingers, so that their total force rises and "
        "falls. 'force' is the recording at 200 Hz, without the file's undocumented fifth column. "
        "'rising' and 'falling' (19 cycles, 4 fingers, 100 frames) run between the troughs and "
        "peaks of the total, normalised in time.",
        units="seconds and newtons",
        licence="MIT",
        citation="Friedman, SKM, Zatsiorsky and Latash (2009), Experimental Brain Research "
        "196:263–277, doi:10.1007/s00221-009-1846-x",
        repository="JasonFriedman/UCM_fingerpressing_example_Matlab",
        commit="5ace7e793a4a74a222f7deb730540ac07fff241c",
        files={
            "fingerforcedata.txt": (
                "data/fingerforcedata.txt",
                "62094fcabf3faeadfe910aebe03ba80aa39cfc20091d90ebdd35979ec6dde139",
            ),
        },
    ),
}

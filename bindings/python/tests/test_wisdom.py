"""Wisdom objects, and the wisdom that the command prepares."""

import os
import pickle
import shutil
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import scipy.io
from common import A, K, numbers
from fsspmdm import FormatError, FsSpmdm, Report, Wisdom, fuse

FILE = Path(__file__).parents[3] / "data" / "tet-p3-gradient.mtx"
COMMAND = os.environ.get("FSSPMDM_COMMAND") or shutil.which("fsspmdm")

pytestmark = pytest.mark.skipif(FsSpmdm(A).report.target == "portable", reason="the portable path has nothing to time")


def reports(op: FsSpmdm, widths: list[int]) -> list[Report]:
    found = [op.report]
    for n in widths:
        op.execute(np.ones((op.shape[1], n), op.dtype))
        found.append(op.report)
    return found


def test_saved_wisdom_serves_any_width_of_a_class(tmp_path: Path) -> None:
    wisdom = Wisdom()
    timed = reports(FsSpmdm(FILE, wisdom=wisdom), [1, 3, 40])
    assert len(wisdom) == 4 and not any(report.from_wisdom for report in timed)
    wisdom.save(tmp_path / "wisdom")
    for twin in [Wisdom.load(tmp_path / "wisdom"), Wisdom(str(wisdom)), pickle.loads(pickle.dumps(wisdom))]:
        recalled = reports(FsSpmdm(FILE, wisdom=twin), [1, 2, 100])
        assert [(report.plan, report.from_wisdom) for report in recalled] == [(report.plan, True) for report in timed]


def test_fused_functions_use_wisdom() -> None:
    wisdom = Wisdom()
    for is_known in [False, True]:
        fused = fuse(lambda x: A @ (x * x), wisdom=wisdom)
        fused(numbers(K, 16))
        assert fused.report is not None and fused.report.from_wisdom == is_known


def test_bad_wisdom_is_refused(tmp_path: Path) -> None:
    with pytest.raises(FileNotFoundError, match="missing"):
        Wisdom.load(tmp_path / "missing")
    with pytest.raises(FormatError, match="Wisdom.load takes a path"):
        Wisdom("solver.wisdom")


@pytest.mark.skipif(COMMAND is None, reason="the fsspmdm command is not on the PATH or in FSSPMDM_COMMAND")
@pytest.mark.parametrize(
    "flags, options",
    [
        ([], {}),
        (["--f32", "--alpha=0.1", "--beta=1"], {"dtype": "f4", "alpha": 0.1, "beta": 1}),
        (["--alpha=2i"], {"alpha": 2j}),
    ],
)
def test_the_command_prepares_every_lookup(
    flags: list[str], options: dict[str, Any], tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    path = tmp_path / "site.wisdom"
    subprocess.run([str(COMMAND), "tune", FILE, "--n", "1,24", "--python", "--wisdom", path, *flags], check=True)
    monkeypatch.setenv("FSSPMDM_WISDOM", str(path))
    for a in [FILE, scipy.io.mmread(FILE)]:
        for n in [None, 1, 24]:
            op = FsSpmdm(a, n=n, **options)
            assert all(report.from_wisdom for report in reports(op, [1, 2, 13, 77, 300]))
            op.execute(np.ones((100, op.shape[1], 24), op.dtype))
            assert op.report.from_wisdom

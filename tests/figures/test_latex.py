"""Every table that can be saved as LaTeX compiles."""

import shutil
import subprocess

import pytest

from hdgp_core.figures.live import lemmas
from hdgp_core.lesson.risk import assess
from hdgp_core.starts import parse_start
from hdgp_core.tables.writing import to_latex
from hdgp_core.ui.lesson.risk_calculator import exported_table
from hdgp_core.vanishing.bounds import KERNEL_NAMES, SLIDE_PROBABILITIES, Vanishing


def exports():
    events = tuple(Vanishing(kernel, convention="xu") for kernel in KERNEL_NAMES)
    scenes = [lemmas.growing_start([lemmas.FACTOR], events).scene(0.1)]
    for points in (2, 5):
        figure = lemmas.constant_start([lemmas.CONSTANT_START], events, SLIDE_PROBABILITIES, points)
        scenes.append(figure.scene(0.5))
    yield from (table.latex for scene in scenes for table in scene.tables)
    risks = assess("matern", parse_start("√d/10"), 200, 20)
    yield to_latex(exported_table(risks, "matern", 200, 20, 1.0))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex, with booktabs")
def test_every_export_compiles_with_pdflatex(tmp_path):
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    document = "\n\n".join([preamble, *exports(), r"\end{document}"])
    (tmp_path / "tables.tex").write_text(document, "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "tables.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-2000:]
    assert (tmp_path / "tables.pdf").exists()
    assert "Missing character" not in (tmp_path / "tables.log").read_text(errors="replace")

"""Uses each part of an installed HDGP that leans on another library. `.ci/versions` runs it."""

import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from streamlit.testing.v1 import AppTest

import hdgp_core as hd

print(*(f"{name} {version(name)}" for name in ("torch", "numpy", "scipy", "pandas", "botorch")))
X = np.random.default_rng(0).random((40, 3))
table = pd.DataFrame(X, columns=["a", "b", "c"]).assign(y=np.sin(4 * X[:, 0]) + X[:, 1])

fit = hd.fit(X, table["y"])
mean = fit.to_botorch().posterior(torch.tensor(X)).mean[:, 0]
np.testing.assert_allclose(mean, table["y"], atol=0.05)
with tempfile.TemporaryDirectory() as folder:
    fit.save(Path(folder, "fit.json"))
    np.testing.assert_allclose(hd.Fit.load(Path(folder, "fit.json")).predict(X)[0], mean, 1e-4)
    table.to_excel(Path(folder, "runs.xlsx"), index=False)
    assert hd.analyze(Path(folder, "runs.xlsx")).verdict.status == "signal"
assert hd.suggest(table.to_csv(index=False).encode(), count=2)["b"].min() > 0.5

branin = hd.problem("branin")
study = hd.Study(branin.bounds)
study.optimize(branin, 20)
assert study.best_y > -5 and not study.failures

page = AppTest.from_file(
    str(Path(hd.__file__).parent / "dashboard" / "app.py"), default_timeout=120
)
assert not page.run().exception
print("All of it works.")

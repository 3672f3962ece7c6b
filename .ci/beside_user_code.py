"""Use the installed API from a folder that has its own `numeric.py` and `reports/`."""

import importlib
from importlib.metadata import packages_distributions

import derive

installed = [name for name, owners in packages_distributions().items() if "derive-kkt" in owners]
assert installed and all(name.startswith("derive") for name in installed), installed

ridge = derive.load("ridge")
solution = ridge.solve(x=[[1.0], [2.0]], y=[1.0, 2.0], lambda_=5.0)
assert abs(solution.variables["w"][0] - 0.5) < 1e-6, solution
assert ridge.write_report("out/ridge").passed
assert all(importlib.import_module(name).OWNER == "user" for name in ("numeric", "reports"))

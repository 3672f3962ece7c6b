"""Run a generated solver: read its data, load its file, call it, and score new rows."""

from derive.solving.columns import UsedColumns, used_columns
from derive.solving.data import Loaded, checked_settings, load_data
from derive.solving.running import gap_history, load_solver, run_solver, solve
from derive.solving.scoring import Scorer

"""From notes to verdicts: decide what each formula claims, then prove, test or refute that."""

from derive.checking.notes import check_notes
from derive.checking.optimisation.texts import check_formula
from derive.verdict import Checked, Finding

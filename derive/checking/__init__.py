"""From notes to verdicts: decide what each formula claims, then prove, test or refute that."""

from derive.checking.notes import CheckerFault, check_formula, check_notes, findings_in
from derive.verdict import Checked, Finding

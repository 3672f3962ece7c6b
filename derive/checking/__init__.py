"""Give each formula of some notes a verdict."""

from derive.checking.notes import check_formula, check_notes, findings_in
from derive.verdict import Checked, Finding

__all__ = ["Checked", "Finding", "check_formula", "check_notes", "findings_in"]

"""The worked example: one instance solved, exactly where it can be, and told step by step."""

from derive.handouts.worked.instances import NoExample, worked_example
from derive.handouts.worked.section import worked_section
from derive.handouts.worked.solution import Example

__all__ = ["Example", "NoExample", "worked_example", "worked_section"]

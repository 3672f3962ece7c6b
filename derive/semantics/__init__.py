"""From trees and prose to meaning: symbols, shapes, facts and roles, and so to a `Problem`."""

from derive.semantics.problems import read_problem

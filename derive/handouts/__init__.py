"""What a lecturer hands out beside the report: a worked example, slides, exercises, plain code."""

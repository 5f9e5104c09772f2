"""For studying and teaching: comparisons, pictures, worked solutions and the trace checker."""

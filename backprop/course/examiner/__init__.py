"""The half of the grader that runs beside a student's code, in the host's process.

Start reading at `examine.py`. Nothing here imports from `backprop` once the student's file is loaded,
because by then that name means the student's own package, or nothing.
"""

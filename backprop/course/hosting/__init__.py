"""Running a student's file in a process of its own, for the grader and for sweeps.

`process` starts it. Inside, `surroundings` and `limits` prepare the interpreter, and `source` and
`loading` run the file.
"""

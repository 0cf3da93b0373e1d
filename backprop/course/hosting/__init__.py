"""Running a student's file in a process of its own, for the grader and for sweeps.

`process.run(Job(task, ...))` starts the process and passes back whatever `task(solution)` yields there.
`solution` loads the file and builds its network, `source` reads past its syntax errors, `replacements`
lists everything that is changed around it, and `limits` stops it.
"""

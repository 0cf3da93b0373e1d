"""Running the course: the starter kit, the grader and the hand-in."""

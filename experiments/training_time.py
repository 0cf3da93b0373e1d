"""How does training time affect accuracy, and when does over-fitting begin?"""

from lab import experiment, main

if __name__ == "__main__":
    raise SystemExit(main([experiment("training_time")], __doc__))

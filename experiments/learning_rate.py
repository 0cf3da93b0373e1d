"""How does the learning rate affect accuracy?"""

from lab import experiment, main

if __name__ == "__main__":
    raise SystemExit(main([experiment("learning_rate")], __doc__))

"""How does the activation affect accuracy, when each has its own best learning rate?"""

from lab import experiment, main

if __name__ == "__main__":
    raise SystemExit(main([experiment("activation")], __doc__))

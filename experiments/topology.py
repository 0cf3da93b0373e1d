"""How do width and depth affect accuracy, when each shape has its own best learning rate?"""

from lab import experiment, main

if __name__ == "__main__":
    raise SystemExit(main([experiment("topology")], __doc__))

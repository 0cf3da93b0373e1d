"""How does the batch size affect accuracy, at the default rate and at each size's best?"""

from lab import experiment, main

if __name__ == "__main__":
    raise SystemExit(main([experiment("batch_size")], __doc__))

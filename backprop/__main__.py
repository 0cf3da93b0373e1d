"""`python -m backprop` is the `backprop` command."""

from backprop.cli import main

if __name__ == "__main__":
    raise SystemExit(main())

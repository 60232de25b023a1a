"""`python -m attgan`, for where the console script is not on the path."""

from attgan.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())

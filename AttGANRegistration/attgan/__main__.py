"""`python -m attgan`, for where the console script is not on the path."""

from attgan.cli.main import run

if __name__ == "__main__":
    run()

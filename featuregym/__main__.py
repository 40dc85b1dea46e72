"""`python -m featuregym`."""

from featuregym.cli import main

if __name__ == "__main__":
    main()

"""`python -m mapnav_ros` is the `mapnav` command."""

from mapnav_ros.cli.main import main

if __name__ == "__main__":
    main()

"""What every layer uses: argument checks, errors, the monitor and the archive format."""

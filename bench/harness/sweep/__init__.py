"""The rows of `./dev bench sweep`."""

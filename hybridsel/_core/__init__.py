"""What every other package uses: array types, parameters, validation, threads and files."""

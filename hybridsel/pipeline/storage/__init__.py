"""The model file, and the migrations of every stored format."""

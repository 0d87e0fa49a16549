"""Compiler helpers: the kernel decorators, and vectors for kernels."""

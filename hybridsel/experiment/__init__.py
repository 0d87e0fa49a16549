"""Configs, evaluation protocols, the runner and the results folder."""

"""Runs a job in the worker process, and adds its result to the scene."""

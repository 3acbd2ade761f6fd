"""Compiling, threads, memory and progress, for every other package."""

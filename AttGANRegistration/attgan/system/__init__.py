"""The computer: threads, memory, caches, and writes that appear whole or not at all."""

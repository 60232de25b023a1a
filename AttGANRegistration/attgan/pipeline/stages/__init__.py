"""The stages of a pair's registration. Each calls a method, and the decisions that steer it."""

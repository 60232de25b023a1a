"""What `import attgan` offers, a job to a file. The commands of the same names call these functions."""

# Here, so that a command's help can list them without loading any reader.
TEMPLATE_ROUNDS = 4
CINE_PRESET = "cardiac"
CINE_SETTINGS = ("preset", "device", "finest_spacing", "closeness", "difference", "weight_penalty")

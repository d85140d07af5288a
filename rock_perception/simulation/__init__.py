"""A simulated mine roof and the rig that looks at it, with exact truth."""

"""Camera models, the rig, rectification and reprojection."""

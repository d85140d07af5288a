"""From pictures of a board to a rig file. Start reading at run.py."""

"""The roof map, and the drill sites on it. Start reading at `mapper.py`."""

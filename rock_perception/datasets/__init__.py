"""Recordings cut into samples, for training and for scoring.

`cutting.cut_dataset` writes a data set, `folder.Dataset` reads one, and `masks.Masks` reads its
labels.
"""

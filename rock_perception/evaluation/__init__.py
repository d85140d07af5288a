"""Results against the truth.

`scoring.score_model(task, samples, masks, model=...)` scores one model on a data set's samples, and
gives figures for each of its `.images`, for each of its `.areas`, and `.pooled`.
`evaluating.evaluate_dataset` is the whole `evaluate` command, and `tallies` defines every figure.
"""

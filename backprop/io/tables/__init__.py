"""Tables as people save them. Each module builds on those before it.

From a file to a `Table`: `cells`, `table`, `rows`, `layout`, `reading`.
From a `Table` to arrays: `kinds`, `inputs`, `targets`; then `dataset` to train, or `matching` for a model.
"""

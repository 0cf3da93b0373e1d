"""Tables as people save them. Each module builds on those before it.

From a file to a `Table`: `cells`, `table`, `rows`, `separators`, `headers`, `layout`, `decimals`, `reading`.
From a DataFrame to a `Table`: `frames`.
From a `Table` to arrays: `kinds`, `features`, `targets`; then `dataset` to train, or `matching` for a model.
"""

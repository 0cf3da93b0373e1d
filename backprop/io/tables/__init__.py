"""CSV tables as people save them.

Each module builds on those before it: `cells`, `rows`, `separators`, `headers`, `layout`, `decimals`,
`columns`, `targets`, `features`, `matching`.
"""

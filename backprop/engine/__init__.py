"""The engine behind `Sequential`, the lenses and the commands. It prints nothing and opens no file.

Read it in this order: `layers/base`, `layers/dense`, `layers/activations`, `losses`, `chain`,
`optimizers`, `training`. What only makes it quicker is in `tuning/`.
"""

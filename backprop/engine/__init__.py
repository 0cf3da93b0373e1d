"""The one engine behind every front end. It needs only NumPy, prints nothing and opens no file.

Read it in this order: `protocol`, `layers`, `activations`, `losses`, `chain`, `optimizers`, `training`.
"""

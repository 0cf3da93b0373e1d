"""`Sequential`, under Keras' module names."""

"""Reading and writing files: idx images, tables, data sets and models."""

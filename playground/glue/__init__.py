"""All the playground's maths: it asks the package, and hands the page numbers to draw."""

"""What makes the engine quick. None of it changes the maths."""

"""What runs sweeps and then draws them."""

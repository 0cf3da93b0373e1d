"""The layers, each with `forward` beside `backward`. Start with `base`, then `dense`."""

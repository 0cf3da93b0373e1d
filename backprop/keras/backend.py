"""`keras.backend`."""


def clear_session() -> None:
    """Keras forgets its global count of layer names here. Ours count within each model, so there is none."""


def image_data_format() -> str:
    return "channels_last"

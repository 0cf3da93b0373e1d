"""The names that the handout fixes, and the files that come with it."""

from pathlib import Path

SCRIPT = "backprop-softmax.py"
NOTEBOOK = "backprop-softmax.ipynb"
ASSIGNMENT = "assignment.toml"
REPORT = "report.pdf"
GRADES = "grades.csv"
UNANSWERED = "TO ANSWER:"  # how the draft of `backprop report` begins each question to the student

DATA_FILES = (
    "train-images-idx3-ubyte.gz",
    "train-labels-idx1-ubyte.gz",
    "t10k-images-idx3-ubyte.gz",
    "t10k-labels-idx1-ubyte.gz",
)

AUTOGRAD = frozenset(
    {"autograd", "chainer", "flax", "jax", "keras", "micrograd", "mxnet", "mygrad"}
    | {"paddle", "pytensor", "tensorflow", "theano", "tinygrad", "torch"}
)

# The parameters that a caller may pass, in order. `backward` may also be the handout's `backward(y)`.
FUNCTIONS = {"sigmoid": ["x"], "sigmoid_d": ["x"], "relu": ["x"], "relu_d": ["x"], "main": []}
METHODS = {
    "__init__": ["network_shape"],
    "softmax": ["z"],
    "forward": ["x"],
    "loss": ["pred", "y"],
    "backward": ["x", "y"],
    "predict": ["x"],
    "predict_pct": ["j"],
    "evaluate": ["X", "Y", "N"],
    "sgd": ["batch_size", "epsilon", "epochs"],
}
ATTRIBUTES = frozenset(
    {"trainX", "trainY", "testX", "testY", "L", "crossings", "w", "b", "z", "a", "delta", "dw", "db"}
    | {"batch_a", "nabla_C_out", "phi", "phi_d", *METHODS}
)
KIT = Path(__file__).resolve().parent / "kit"  # what a teacher hands out, `fnn_utils.py` included


def solution_in(folder: Path) -> Path:
    """The script, unless the folder has only the notebook."""
    has_only_the_notebook = (folder / NOTEBOOK).is_file() and not (folder / SCRIPT).is_file()
    return folder / (NOTEBOOK if has_only_the_notebook else SCRIPT)

"""Wrong solutions, as edits of textbook.py.

Each has the marks that it should lose, by task, and words that its feedback must hold. The amounts come from
the scheme in docs/teaching.md. Faults in different functions share a solution, to keep the tests quick.
"""

from pathlib import Path

TEXTBOOK = Path(__file__).with_name("textbook.py").read_text(encoding="utf-8")


def edited(*edits):
    source = TEXTBOOK
    for old, new in edits:
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    return source


LAST_EXAMPLE = [("sum_w[l] + self.dw[l]", "self.dw[l]"), ("sum_b[l] + self.db[l]", "self.db[l]")]
SUMMED = [("sum_w[l] / batch_size", "sum_w[l]"), ("sum_b[l] / batch_size", "sum_b[l]")]
OVERFLOW = ("np.exp(z - np.max(z))", "np.exp(z)")
FIXED_DEPTH = ("range(self.L - 2, 0, -1)", "(3, 2, 1)")
ON_LOGITS = ("self.softmax(self.z[-1])", "self.softmax(self.a[-1])")
UNSCALED = ("x / 255 - 0.5", "x - 0.5")
RELU_D = "return np.where(x > 0, 1, 0)"
OUTPUT_DELTA = "self.delta[-1] = self.a[-1] - y"
RESET = "sum_w, sum_b = [0] * self.L, [0] * self.L"
SHUFFLE = "permutation = np.random.permutation(N)"
ROWS = "N = min(self.trainX.shape[0], self.trainY.shape[0])"
DATA = "fnn_utils.read_data()"
EXAMPLE = "self.trainX[row], self.trainY[row]"


def with_copy(made, used, *edits):
    """The constructor makes its own copy of the training set, and sgd reads only that."""
    return edited((DATA, f"{DATA}\n        {made}"), (EXAMPLE, used), *edits)


OWN_PASSES = """\
    def sgd(self, batch_size=50, epsilon=0.01, epochs=1000):
        X, y = self.data["X"], self.data["y"]
        for _ in range(epochs):
            for rows in np.array_split(np.random.permutation(len(y)), len(y) // batch_size):
                a, z = [X[:, rows]], [None]
                for l in range(1, self.L):
                    z.append(self.w[l] @ a[-1] + self.b[l][:, None])
                    a.append(self.phi(z[-1]))
                delta = (np.exp(z[-1]) / np.exp(z[-1]).sum(axis=0) - np.eye(10)[:, y[rows]]) / len(rows)
                for l in range(self.L - 1, 0, -1):
                    below = self.w[l].T @ delta * self.phi_d(z[l - 1]) if l > 1 else None
                    self.w[l] -= epsilon * delta @ a[l - 1].T
                    self.b[l] -= epsilon * delta.sum(axis=1)
                    delta = below
"""


def on_columns(*edits):
    """An sgd with passes of its own, on whole batches of a transposed copy."""
    made = "self.data = {'X': self.trainX.T / 255 - 0.5, 'y': self.trainY.argmax(axis=1)}"
    return with_copy(made, "None", ("    def sgd(", f"{OWN_PASSES}\n    def unused("), *edits)


IN_A_POOL = edited(
    ("import time\n", "import multiprocessing\nimport time\n"),
    (
        "    def sgd(",
        """\
    def gradient(self, row):
        self.forward(self.trainX[row])
        self.backward(None, self.trainY[row])
        return list(self.dw), list(self.db)

    def sgd(self, batch_size=50, epsilon=0.01, epochs=1000):
        with multiprocessing.Pool(2) as pool:
            for _ in range(epochs):
                for rows in np.random.permutation(len(self.trainX)).reshape(-1, batch_size):
                    found = pool.map(self.gradient, rows, batch_size)
                    for l in range(1, self.L):
                        self.w[l] = self.w[l] - epsilon * np.mean([dw[l] for dw, _ in found], axis=0)
                        self.b[l] = self.b[l] - epsilon * np.mean([db[l] for _, db in found], axis=0)

    def unused(""",
    ),
)

FAULTS = {
    "whole batches of a copy, going back through weights that have already moved": (
        on_columns(("below = self.w[l].T", "below = (self.w[l] - epsilon * delta @ a[l - 1].T).T")),
        {5: 1},
        ["w[l] is updated before delta goes back"],
    ),
    "last example only, from a copy of the data": (
        with_copy("self.pairs = list(zip(self.trainX, self.trainY))", "self.pairs[row]", *LAST_EXAMPLE),
        {5: 2},
        ["moved by the last example's gradient alone"],
    ),
    "a copy of the data, with each image given the label before": (
        with_copy("self.pairs = list(zip(self.trainX[1:], self.trainY))", "self.pairs[row - 1]"),
        {5: 2},
        ["did not move by -epsilon times the batch's mean gradient"],
    ),
    "pixels scaled and centred in a copy, not in forward": (
        with_copy(
            "self.X = self.trainX / 255 - 0.5", "self.X[row], self.trainY[row]", ("= x / 255 - 0.5", "= x")
        ),
        {},
        ["only sgd scales the pixels"],
    ),
    "last example only": (
        edited(*LAST_EXAMPLE),
        {5: 2},
        ["after one batch the weights moved by the last example's gradient alone"],
    ),
    "advice only": (
        edited(OVERFLOW, FIXED_DEPTH, *SUMMED),
        {},
        [
            "advice (overflow): softmax overflows",
            "advice (shapes): backward works only on its own layer sizes or depth",
            "advice (mean): the batch's gradients are summed, not averaged",
        ],
    ),
    "activation on the logits": (
        edited(ON_LOGITS),
        {2: 1},
        ["layer 4: the activation is applied to the logits"],
    ),
    "activation on the logits, and its derivative in backward": (
        edited(ON_LOGITS, (OUTPUT_DELTA, "self.delta[-1] = (self.a[-1] - y) * self.phi_d(self.z[-1])")),
        {2: 1},
        ["applied to the logits", "take phi_d off delta[4]"],
    ),
    "a layer with no gradient": (
        edited(("range(self.L - 2, 0, -1)", "range(self.L - 2, 1, -1)")),
        {4: 1.5},
        ["layer 1 gets no gradient"],
    ),
    "gradient of the wrong shape": (
        edited(("np.outer(self.delta[l], self.a[l - 1])", "np.outer(self.a[l - 1], self.delta[l])")),
        {4: 1},
        ["layer 4: dw[4]", "has shape (20, 10), not (10, 20): it is transposed"],
    ),
    "unscaled pixels, with a softmax that overflows on them": (
        edited(UNSCALED, OVERFLOW),
        {2: 0.5},
        ["layer 0: the pixels are left unscaled", "254.5"],
    ),
    "pixels scaled in sgd and predict, not in forward": (
        edited(
            UNSCALED,
            ("self.trainX[row],", "self.trainX[row] / 255,"),
            ("argmax(self.forward(x", "argmax(self.forward(x / 255"),
        ),
        {},
        ["only sgd scales the pixels"],
    ),
    "relu_d for numbers only; predict_pct ignores j": (
        edited((RELU_D, "return 1 if x > 0 else 0"), ("self.a[-1][j]", "self.a[-1].max()")),
        {5: 0.75},
        ["relu_d does not work on arrays", "it gives the same for every j"],
    ),
    "relu_d overwrites; a stale predict; a loss in bits": (
        edited(
            (RELU_D, "x[x > 0] = 1\n    x[x < 0] = 0\n    return x"),
            ("np.argmax(self.forward(x))", "np.argmax(self.a[-1])"),
            ("np.log(pred", "np.log2(pred"),
        ),
        {3: 1, 5: 0.75},
        ["relu_d overwrites its argument", "predict should return the likeliest class", "it uses log2"],
    ),
    "wrong softmax; phi_d of a; sums never reset": (
        edited(
            ("powers / np.sum(powers)", "powers / np.max(powers)"),
            ("self.phi_d(self.z[l])", "self.phi_d(self.a[l])"),
            (
                f"for k in range(num_batches):\n                {RESET}",
                f"{RESET}\n            for k in range(num_batches):",
            ),
        ),
        {1: 1, 4: 1, 5: 1},
        ["its entries sum to", "phi_d is given a, not z", "reset the sums for each batch"],
    ),
    "no bias; the output delta's sign; one shuffle": (
        edited(
            (" + self.b[l]\n", "\n"),
            (OUTPUT_DELTA, "self.delta[-1] = y - self.a[-1]"),
            (
                f"for _ in range(epochs):\n            {SHUFFLE}",
                f"{SHUFFLE}\n        for _ in range(epochs):",
            ),
        ),
        {2: 2.5, 4: 1, 5: 0.5},
        [
            "layer 1: z[1]",
            "the bias is missing",
            "delta[4] should be a[4] - y, but it has the wrong sign",
            "reshuffle",
        ],
    ),
    "sigmoid_d of the output, used consistently; always the first batch": (
        edited(
            ("sigmoid(x) * (1 - sigmoid(x))", "x * (1 - x)"),
            ("self.phi_d(self.z[l])", "self.phi_d(self.a[l])"),
            ("permutation[k * batch_size + i]", "permutation[i + 0 * k]"),
        ),
        {5: 1.25},
        ["sigmoid_d treats x as sigmoid's output", "not once each"],
    ),
    "relu hard-coded throughout; biases never updated": (
        edited(
            ("self.phi(self.z[l])", "relu(self.z[l])"),
            ("self.phi_d(self.z[l])", "relu_d(self.z[l])"),
            ("epsilon * sum_b[l]", "0 * sum_b[l]"),
        ),
        {5: 2},
        ["advice (phi)", "b[1], b[2], b[3], b[4] did not move"],
    ),
    "sampling with replacement; db summed to one number; evaluate inverted": (
        edited(
            (SHUFFLE, "permutation = np.random.RandomState(0).randint(N, size=N)"),
            ("self.db[l] = self.delta[l]", "self.db[l] = np.sum(self.delta[l])"),
            ("== np.argmax(y) for", "!= np.argmax(y) for"),
        ),
        {4: 1, 5: 1.5},
        ["db[4] should equal delta[4], but it has shape ()", "without replacement", "evaluate does not give"],
    ),
    "epochs ignored for ever": (
        edited(("for _ in range(epochs):", "while True:")),
        {5: 1},
        ["went on past step 100"],
    ),
    "one epoch, whatever is asked": (
        edited(("for _ in range(epochs):", "for _ in range(1):")),
        {5: 1},
        ["made 50 steps, not 100"],
    ),
    "a syntax error in backward; sys.exit in loss": (
        edited(
            (OUTPUT_DELTA, "self.delta[-1] = (self.a[-1] - y"), ("return -np.log(", "__import__('sys').exit(")
        ),
        {3: 1, 4: 5},
        [
            "backward has a syntax error: line 53 of",
            "loss called sys.exit",
        ],
    ),
    "an endless loop in forward; a stray line": (
        edited(("self.a[0] = x / 255 - 0.5", "while True: pass"), ("def main():", "oops here\ndef main():")),
        {2: 3, 5: 0.5},
        ["forward did not finish", "line 42 of", "stops at a syntax error"],
    ),
    "softmax kills the process; predict eats memory; sys.exit on import": (
        edited(
            ("powers = np.exp(z - np.max(z))", "__import__('os')._exit(7)"),
            ("return np.argmax(self.forward(x))", "return bytearray(2**50)"),
            ("import time\n", "import sys, time\nsys.exit()\n"),
        ),
        {1: 1, 5: 1},
        ["softmax ended the Python process", "predict ran out of memory", "called sys.exit()"],
    ),
    "a progress line that needs ten batches, and the last example only": (
        edited(("if time.time() - shown > 20:", "if k % (num_batches // 10) == 0:"), *LAST_EXAMPLE),
        {5: 2},
        ["moved by the last example's gradient alone"],
    ),
}

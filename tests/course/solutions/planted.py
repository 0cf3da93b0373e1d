"""Hand-ins built from independent choices: a style, and up to three planted faults."""

import random

from backprop.course.marks import FREE

TEMPLATE = """
import fnn_utils
import numpy as np

def sigmoid(x): return 1 / (1 + np.exp(-x))
def sigmoid_d(x): return {sigmoid_d}
def relu(x): return np.maximum(x, 0)
def relu_d(x): return {relu_d}

class BackPropagation:
    def __init__(self, network_shape=(784, 12, 11, 13, 10)):
        self.trainX, self.trainY, self.testX, self.testY = fnn_utils.read_data()
        {in_constructor}
        self.L = len(network_shape)
        self.w = [np.random.uniform(-1, 1, (n, m)) / m**0.5 for m, n in zip((1, *network_shape), network_shape)]
        self.b = [np.random.normal(0, 0.1, n) for n in network_shape]
        self.dw = [0 * w for w in self.w]
        self.a, self.z, self.delta, self.db = ([np.zeros(n) for n in network_shape] for _ in range(4))
        self.phi, self.phi_d = relu, relu_d

    def softmax(self, z):
        e = np.exp({sign}(z - np.max(z, axis=-1, keepdims=True)))
        return e / {total}

    def forward(self, x):
        self.a[0] = {in_forward} - 0.5
        for l in range(1, self.L):
            self.z[l] = self.a[l - 1] @ self.w[l].T{bias}
            self.a[l] = self.phi(self.z[l])
        self.a[-1] = self.softmax({logits})
        return self.a[-1]

    def loss(self, pred, y):
        return {loss}

    def backward({signature}):
        self.delta[-1] = {error}
        for l in range(self.L - 1, {lowest}, -1):
            d, a = np.atleast_2d(self.delta[l]), np.atleast_2d({below})
            self.dw[l] {store} d.T @ a{share}
            self.db[l] {store} d.sum(axis=0){share}
            if l > 1 + {lowest}:
                self.delta[l - 1] = (self.delta[l] @ self.w[l]{turned}){slope}

    def predict(self, x):
        return np.{choice}(self.forward(x))

    def predict_pct(self, j):
        return self.a[-1][{place}]

    def evaluate(self, X, Y, N):
        return np.mean([self.predict(x) == np.argmax(y) for x, y in zip(X[:N], Y[:N])])

    def sgd(self, batch_size=50, epsilon=0.01, epochs=10):
        {in_sgd}
        order = np.random.permutation(len(self.trainX))
        for t in range(epochs):
            {shuffle}
            for start in range(0, len(order), batch_size):
                X, Y = self.{images}X[order[start : start + batch_size]], self.{labels}Y[order[start : start + batch_size]]
                self.dw, self.db = [0 * w for w in self.w], [0 * b for b in self.b]
                sum_w, sum_b = [0] * self.L, [0] * self.L
                for x, y in {examples}:
                    self.forward(x)
                    self.backward({arguments})
                    for l in range(1, self.L):
                        sum_w[l], sum_b[l] = {sums}
                for l in range(1, self.L):
                    self.w[l] = self.w[l] {step} epsilon * sum_w[l]{mean}
                    self.b[l] = self.b[l] {step} epsilon * sum_b[l]{mean}

def main():
    BackPropagation().sgd()

if __name__ == "__main__":
    main()
"""
SCALE = "self.trainX, self.testX = self.trainX / 255, self.testX / 255"
KEPT = "self.dw[l], self.db[l]"
RIGHT = {
    "sigmoid_d": "sigmoid(x) * (1 - sigmoid(x))",
    "relu_d": "np.greater(x, 0) * 1.0",
    "in_forward": "x",
    "total": "e.sum(axis=-1, keepdims=True)",
    "bias": " + self.b[l]",
    "logits": "self.z[-1]",
    "loss": "-np.log(pred[np.argmax(y)])",
    "error": "self.a[-1] - y",
    "lowest": 0,
    "below": "self.a[l - 1]",
    "slope": " * self.phi_d(self.z[l - 1])",
    "choice": "argmax",
    "place": "j",
    "shuffle": "np.random.shuffle(order)",
    "images": "train",
    "labels": "train",
    "sums": "sum_w[l] + self.dw[l], sum_b[l] + self.db[l]",
    "step": "-",
    "mean": " / batch_size",
    **dict.fromkeys(["in_constructor", "in_sgd", "sign", "share", "turned"], ""),
}
STYLES = {
    "examples": {
        "one by one": {"examples": "zip(X, Y)"},
        "batches, summed": {"examples": "[(X, Y)]"},
        "batches, averaged": {"examples": "[(X, Y)]", "share": " / len(d)", "mean": ""},
    },
    "backward": {"overwrites": {"store": "="}, "adds": {"store": "+=", "sums": KEPT}},
    "scaling": {
        "constructor": {"in_constructor": SCALE},
        "forward": {"in_forward": "x / 255"},
        "sgd": {"in_sgd": SCALE},
    },
    "signature": {
        "(x, y)": {"signature": "self, x, y", "arguments": "x, y"},
        "(y)": {"signature": "self, y", "arguments": "y"},
    },
}
# Each one's part, its change, the words that name it, and the faults that keep it from showing.
FAULTS = {
    "sigmoid_d of the output": (
        "sigmoid_d",
        {"sigmoid_d": "x * (1 - x)"},
        "treats x as sigmoid's output",
        (),
    ),
    "relu for relu_d": ("relu_d", {"relu_d": "relu(x)"}, "that is relu", ()),
    "exp(-z)": ("softmax", {"sign": "-"}, "it takes exp(-z)", ()),
    "one sum": (
        "sgd",
        {"total": "e.sum()"},
        "sum over the whole batch",
        ("exp(-z)", "no bias", "logits", "uphill", "test set", "testY"),
    ),
    "no bias": ("forward", {"bias": ""}, "the bias is missing", ()),
    "logits": ("forward", {"logits": "self.a[-1]"}, "applied to the logits", ("no bias",)),
    "log2": ("loss", {"loss": "-np.log2(pred[np.argmax(y)])"}, "log2", ()),
    "y - a": ("backward", {"error": "y - self.a[-1]"}, "wrong sign", ()),
    "short loop": ("backward", {"lowest": 1}, "layer 1 gets no gradient", ("no transpose",)),
    "z for a": ("backward", {"below": "self.z[l - 1] if l > 1 else self.a[0]"}, "in place of a[", ()),
    "no transpose": ("backward", {"turned": ".T"}, "backward raised ValueError", ()),
    "no phi_d": ("backward", {"slope": ""}, "phi_d is missing", ("no transpose",)),
    "argmin": ("predict", {"choice": "argmin"}, "least likely", ()),
    "off by one": ("predict_pct", {"place": "j - 1"}, "off by one", ()),
    "one shuffle": ("sgd", {"shuffle": ""}, "reshuffle", ()),
    "test set": ("sgd", {"images": "test", "labels": "test"}, "sgd trains on testX", ("one sum",)),
    "testY": ("sgd", {"labels": "test"}, "testY", ("one sum",)),
    "last example": ("sgd", {"sums": KEPT}, "gradient alone", ()),
    "uphill": ("sgd", {"step": "+"}, "moved up the gradient", ("one sum", "last example")),
}


def choose(seed):
    rng = random.Random(seed)
    style = {name: rng.choice(list(choices)) for name, choices in STYLES.items()}
    one_by_one = style["examples"] == "one by one"
    harmless = {"one sum"} if one_by_one else {"last example"}
    harmless |= {"last example"} if style["backward"] == "adds" else set()
    return style, rng.sample(
        [name for name in FAULTS if name not in harmless], rng.choice([0, 1, 2, 2, 3, 3])
    )


def source(style, faults):
    changes = [STYLES[name][choice] for name, choice in style.items()] + [FAULTS[name][1] for name in faults]
    return TEMPLATE.format(**RIGHT | {blank: code for change in changes for blank, code in change.items()})


def violations(seed, mark):
    """How the grade of this seed's hand-in breaks the three properties. `mark` grades a source."""
    style, faults = choose(seed)
    grade, found = mark(source(style, faults)), []
    said = {
        part: " ".join(f.text for f in findings if f.kind not in FREE)
        for part, findings in grade.findings.items()
    }
    if not faults and (grade.total, grade.status) != (15, "marked"):
        found.append(f"a right solution gets {grade.total}")
    for name, (part, _, words, hidden_by) in FAULTS.items():
        if name in faults and not {*hidden_by} & {*faults} and words not in said[part]:
            found.append(f"{name} is not named: {said[part]}")
        if name not in faults and words in said[part] and not (name == "testY" and "test set" in faults):
            found.append(f"{name} is named but not there: {said[part]}")
    blameless = (
        said.keys()
        - {FAULTS[name][0] for name in faults}
        - ({"script"} if grade.score("sgd") == 0 else set())
    )
    found += [f"{part} is blamed: {said[part]}" for part in sorted(blameless) if said[part]]
    for name in faults:
        if (mended := mark(source(style, [other for other in faults if other != name]))).total < grade.total:
            found.append(f"mending {name} lowers {grade.total} to {mended.total}")
    return [f"seed {seed}, {', '.join([*style.values(), *faults])}: {each}" for each in found]

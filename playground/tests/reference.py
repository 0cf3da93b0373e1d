"""Prints, as JSON, what CPython gives for the run in sys.argv[1]. It shares no code with the page's glue."""

import json
import sys

import numpy as np

from backprop import BackPropagation, explain, toy_data

run = json.loads(sys.argv[1])
n, point = run["points"], run["point"]
x, classes = toy_data(run["data"], n + 200, run["noise"], run["seed"])
y = np.eye(2)[classes]
shape, data = [2, *run["layers"], 2], (x[:n], y[:n], x[n:], y[n:])
model = BackPropagation(shape, activation=run["activation"], seed=run["seed"], data=data)
model.sgd(run["batch"], run["rate"], run["epochs"], verbose=0)

told = explain(model, x[point], y[point])
numbers = {name: [v.tolist() for v in getattr(told, name)] for name in ("a", "z", "delta", "dw", "db")}
numbers |= {
    "x": x[point].tolist(),
    "w": [w.tolist() for w in model.w],
    "loss": float(told.loss),
    "trainingLoss": model.loss(model.forward(x[:n]), y[:n]),
    "heldOutLoss": model.loss(model.forward(x[n:]), y[n:]),
}
model.trainX, model.trainY = x[[point]], y[[point]]
model.sgd(1, run["rate"], 1, verbose=0)
print(json.dumps(numbers | {"lossAfterStep": model.loss(model.forward(x[point]), y[point])}))

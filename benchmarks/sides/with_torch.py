"""PyTorch: eager, fused optimisers, tensors indexed directly. The runner picks 1 or 2 threads."""

import math

import torch
from cases import Case, Job, load, score, starting_weights
from torch import nn

ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid, "swish": nn.SiLU}
set_threads = torch.set_num_threads


def _model(case: Case) -> nn.Module:
    weights, layers = starting_weights(case), []
    for kernel, bias in zip(weights[::2], weights[1::2], strict=True):
        linear = nn.Linear(*kernel.shape)
        linear.weight.data, linear.bias.data = torch.tensor(kernel.T.copy()), torch.tensor(bias)
        layers += [linear, ACTIVATIONS[case.activation]()]
    return nn.Sequential(*(layers if case.data == "sum" else layers[:-1]))


def _fit(case, model, data, optimizer, loss, schedule=None):
    x, y = torch.from_numpy(data.x), torch.from_numpy(data.y)
    for _ in range(case.epochs):
        for rows in torch.randperm(len(x)).split(case.batch) if case.batch < len(x) else [slice(None)]:
            optimizer.zero_grad()
            loss(model(x[rows]), y[rows]).backward()
            if case.data == "sum":
                nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
            if schedule:
                schedule.step()
    return model.eval()


def _trained(case, data):
    model = _model(case)
    kind = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam}[case.optimizer]
    loss = nn.functional.cross_entropy if case.classify else nn.functional.mse_loss
    return _fit(case, model, data, kind(model.parameters(), case.rate, fused=True), loss)


def _scorer(model, data, rows=None):
    return lambda: score(model(torch.from_numpy(data.test_x[:rows])).detach(), data)


def train(case: Case) -> Job:
    data = load(case)
    return lambda: _scorer(_trained(case, data), data)


def predict(case: Case) -> Job:
    data = load(case)
    model, x = _trained(Case(case.sizes), data), data.test_x[: case.batch]

    def job():
        with torch.inference_mode():
            for _ in range(case.epochs):
                model(torch.from_numpy(x)).softmax(1).numpy()
        return _scorer(model, data)

    return job


def _network(case: Case) -> nn.Module:
    make = {
        "conv": lambda bias, filters, size, stride: nn.LazyConv2d(
            filters, size, stride, size // 2, bias=bias
        ),
        "dense": lambda bias, units: nn.LazyLinear(units, bias),
        "drop": lambda _, rate: nn.Dropout(rate),
        "pool": lambda _: nn.MaxPool2d(2),
        "norm": lambda _: nn.LazyBatchNorm2d(),
        "relu": lambda _: nn.ReLU(),
        "flat": lambda _: nn.Flatten(),
    }
    model = nn.Sequential(nn.Unflatten(1, (1, 28, 28)))
    for kind, numbers, bias in case.layers():
        model.append(make[kind](bias, *numbers))
        if kind == "flat":
            make["norm"] = lambda _: nn.LazyBatchNorm1d()
    model(torch.zeros(2, 784))  # settles the layers' shapes
    return model.to(memory_format=torch.channels_last)


def recipe(case: Case) -> Job:
    data = load(case)
    steps = case.epochs * math.ceil(len(data.x) / case.batch)

    def job():
        model = _network(case)
        optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.004, steps, cycle_momentum=False)
        loss = nn.CrossEntropyLoss(label_smoothing=0.1)
        return _scorer(_fit(case, model, data, optimizer, loss, schedule), data, 2000)

    return job

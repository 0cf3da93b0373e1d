"""Coursework 1: backpropagation with a softmax output layer. TASKS.md says what to do.

Replace each `raise NotImplementedError` with your code, and keep every name as it is: automated tests call
them. To try a task, run `python -i backprop-softmax.py`, which gives you a prompt and a network, bp.
"""

import sys

import fnn_utils
import numpy as np


def sigmoid(x):
    """1 / (1 + e^-x). Like each activation, it takes a number or an array, and leaves its argument alone."""
    raise NotImplementedError("Task 5: sigmoid")


def sigmoid_d(x):
    """The slope of sigmoid at x."""
    raise NotImplementedError("Task 5: sigmoid_d")


def relu(x):
    """x where it is positive, and 0 elsewhere. Task 2 needs this one."""
    raise NotImplementedError("Task 5: relu (Task 2 needs it)")


def relu_d(x):
    """The slope of relu at x. Task 4 needs this one."""
    raise NotImplementedError("Task 5: relu_d (Task 4 needs it)")


class BackPropagation:
    """A fully connected network. Layer 0 is the image, and layer L-1 has a unit for each class."""

    def __init__(self, network_shape=(784, 20, 20, 20, 10)):
        train_pixels, self.trainY, test_pixels, self.testY = fnn_utils.read_data()
        self.trainX = train_pixels / np.float32(255)  # from 0..255 to 0..1: do not scale them again
        self.testX = test_pixels / np.float32(255)

        self.L = len(network_shape)
        self.crossings = list(
            zip([1, *network_shape], network_shape, strict=False)
        )  # (fan_in, size) for each layer

        # Every list has an entry for each layer. Layer 0 has no weights, so w[0] and b[0] are never used.
        self.w = [np.random.uniform(-1, 1, (n, fan_in)) / np.sqrt(fan_in) for fan_in, n in self.crossings]
        self.b = [np.random.normal(0, 0.1, n) for n in network_shape]
        self.z = [np.zeros(n) for n in network_shape]  # weighted sums
        self.a = [np.zeros(n) for n in network_shape]  # activations
        self.delta = [np.zeros(n) for n in network_shape]  # the loss's gradient by z[l]
        self.dw = [np.zeros_like(w) for w in self.w]  # ... by w[l]
        self.db = [np.zeros(n) for n in network_shape]  # ... by b[l]
        self.nabla_C_out = np.zeros(network_shape[-1])  # ... by the output probabilities, if you need it
        self.batch_a = [np.zeros(n) for n in network_shape]  # mean activations over a batch, for the plot

        self.phi = relu
        self.phi_d = relu_d

    def softmax(self, z):
        """Turn the vector z, which may hold integers, into probabilities."""
        raise NotImplementedError("Task 1: softmax")

    def forward(self, x):
        """Fill z[l] and a[l] for the image x, and return the class probabilities a[L-1].

        Hidden layers apply self.phi. The last layer applies softmax, and nothing else.
        """
        self.a[0] = x - 0.5
        raise NotImplementedError("Task 2: forward")

    def loss(self, pred, y):
        """The cross-entropy between the probabilities pred and the one-hot label y."""
        raise NotImplementedError("Task 3: loss")

    def backward(self, x=None, y=None):
        """After forward(x): overwrite delta[l], dw[l] and db[l], for l >= 1, with this example's gradient."""
        if y is None:  # it was called as backward(y). You do not need x, as forward left it in a[0].
            y = x
        raise NotImplementedError("Task 4: backward")

    def predict(self, x):
        """The index of the likeliest class for the image x."""
        raise NotImplementedError("Task 5: predict")

    def predict_pct(self, j):
        """The probability, from 0 to 1, that the last forward pass gave to class j."""
        raise NotImplementedError("Task 5: predict_pct")

    def evaluate(self, X, Y, N):
        """The accuracy, from 0 to 1, on N examples drawn at random (or on all, if there are fewer)."""
        chosen = np.random.permutation(len(X))[:N]
        return float(np.mean([self.predict(X[i]) == np.argmax(Y[i]) for i in chosen]))

    def sgd(self, batch_size=50, epsilon=0.01, epochs=1000):
        """Mini-batch gradient descent, with the learning rate epsilon. Ctrl-C stops it, and keeps w, b."""
        loss_log, test_acc_log, train_acc_log = [], [], []
        for epoch in range(1, epochs + 1):
            order = np.random.permutation(len(self.trainX))
            for start in range(0, len(order), batch_size):
                batch = order[start : start + batch_size]  # row numbers in trainX and trainY

                # Find each example's gradient, then move w and b by -epsilon times the batch's mean gradient.
                # Once that works, see "Whole batches" in TASKS.md: it trains many times faster.
                # For the plots, append the batch's mean loss to loss_log, and set self.batch_a.
                raise NotImplementedError(f"Task 5: sgd, one step on these {len(batch)} examples")

            train_acc_log.append(self.evaluate(self.trainX, self.trainY, 1000))
            test_acc_log.append(self.evaluate(self.testX, self.testY, 1000))
            print(f"epoch {epoch}: train accuracy {train_acc_log[-1]:.3f}, test {test_acc_log[-1]:.3f}")
            fnn_utils.plot_stats(self.batch_a, loss_log, test_acc_log, train_acc_log)
            fnn_utils.display_predictions(self, show_pct=True)


def main():
    bp = BackPropagation()
    if sys.flags.interactive:
        print("bp is a new network. Try a task on it, or train it with bp.sgd(epochs=1).")
        return bp
    try:
        bp.sgd()
    except KeyboardInterrupt:
        print(f"Stopped. Test accuracy: {bp.evaluate(bp.testX, bp.testY, len(bp.testX)):.4f}")
    except NotImplementedError as task:
        print(f"Training needs more code first. {task}")
    return bp


if __name__ == "__main__":
    bp = main()

"""The kinds of solution that a real class hands in: a skeleton, filled in well, oddly or not at all.

Each case has the marks that it should lose, by task, and words that its feedback must hold. Faults in
different functions share a solution, to keep the tests quick.
"""

import re
import textwrap

SKELETON = '''\
<header>
import time
import numpy as np
import fnn_utils

def sigmoid(x):
    <sigmoid>
def sigmoid_d(x):
    <sigmoid_d>
def relu(x):
    <relu>
def relu_d(x):
    <relu_d>
<helpers>

class BackPropagation:

    def __init__(self,network_shape=[784,20,20,20,10]<options>):
        self.trainX, self.trainY, self.testX, self.testY = fnn_utils.read_data()
        self.L = len(network_shape)
        self.crossings = list(zip([1] + network_shape, network_shape))
        self.a, self.z, self.db, self.delta, self.batch_a = [
            [np.zeros(m) for m in network_shape] for _ in range(5)]
        self.b  = [np.random.normal(0,0.1,m) for m in network_shape]
        self.w  = [np.random.uniform(-1,1,(n,m))/np.sqrt(m) for (m,n) in self.crossings]
        self.dw = [np.zeros((n,m)) for (m,n) in self.crossings]
        self.phi   = relu
        self.phi_d = relu_d
        <constructor>

    def forward(self, x):
        """ Put the picture in the first layer,
            then feed it through.
        """
        <centre>
        <forward>
        return(self.a[self.L-1])

    def softmax(self, z):
        <softmax>

    def loss(self, pred, y):
        <loss>

    def backward(self,x, y):
        """ Find the local gradients,
and then those of the weights.
        """
        <backward>

    def predict(self, x):
        <predict>

    def predict_pct(self, j):
        <predict_pct>

    def evaluate(self, X, Y, N):
        picks = np.random.randint(min(len(X),len(Y)),size=N)
        return sum(int(self.predict(x)==np.argmax(y)) for (x,y) in zip(X[picks],Y[picks]))/N

    def sgd(self,
            batch_size=50,
            epsilon=0.01,
            epochs=1000):
        <before>
        N = min(len(self.trainX), len(self.trainY))
        losses, test_log, train_log = [], [], []
        for t in range(epochs):
            order = np.random.permutation(N)
            test_log.append( self.evaluate(self.testX, self.testY, 1000) )
            train_log.append( self.evaluate(self.trainX, self.trainY, 1000))
            for k in range(int(N/batch_size)):
                <reset>
                for i in range(batch_size):
                    x = self.trainX[order[k*batch_size+i]]
                    y = self.trainY[order[k*batch_size+i]]
                    <example>
                    losses.append(self.loss(self.a[self.L-1], y))
                    for l in range(self.L):
                        self.batch_a[l] += self.a[l] / batch_size
                for l in range(1,self.L):
                    <update>
                if k == 0:
                    fnn_utils.display_predictions(self,show_pct=True)
                for l in range(self.L):
                    self.batch_a[l].fill(0.0)
        <after>

def main():
    <main>

if __name__ == "__main__":
    main()
    <ending>
'''


def forward(phi="self.phi"):
    return f"""
    for l in range(1, self.L):
        self.z[l] = np.dot(self.w[l], self.a[l-1]) + self.b[l]
        self.a[l] = {phi}(self.z[l]) if l < self.L-1 else self.softmax(self.z[l])"""


def backward(phi_d="self.phi_d", outer="self.delta[l], self.a[l-1]", store="="):
    return f"""
    for l in range(self.L-1, 0, -1):
        if l == self.L-1:
            self.delta[l] = self.a[l] - y
        else:
            self.delta[l] = {phi_d}(self.z[l]) * np.dot(self.w[l+1].T, self.delta[l+1])
        self.dw[l] {store} np.outer({outer})
        self.db[l] {store} self.delta[l]"""


def example(x="x", y="y", unused="x"):
    return f"""
    self.forward({x})
    self.backward({unused}, {y})
    for l in range(1, self.L):
        total_w[l] += self.dw[l]
        total_b[l] += self.db[l]"""


RIGHT = {
    "sigmoid": "return 1/(1+np.exp(-x))",
    "sigmoid_d": "return sigmoid(x)*(1-sigmoid(x))",
    "relu": "return np.maximum(0,x)",
    "relu_d": "return np.where(x>0,1,0)",
    "centre": "self.a[0] = x/255 - 0.5",
    "forward": forward(),
    "softmax": "e = np.exp(z-np.max(z))\nreturn e/np.sum(e)",
    "loss": "return -np.log(pred[np.argmax(y)])",
    "backward": backward(),
    "predict": "return np.argmax(self.forward(x))",
    "predict_pct": "return self.a[self.L-1][j]",
    "reset": "total_w = [0*w for w in self.w]\ntotal_b = [0*b for b in self.b]",
    "example": example(),
    "update": "self.w[l] -= epsilon*total_w[l]/batch_size\nself.b[l] -= epsilon*total_b[l]/batch_size",
    "main": "bp = BackPropagation()\nbp.sgd()",
}
UNSCALED = {"centre": "self.a[0] = x - 0.5"}
EXPECTS_SUMS = {  # a right sgd, for a backward that adds to dw and db
    "reset": "for l in range(self.L):\n    self.dw[l].fill(0)\n    self.db[l].fill(0)",
    "example": "self.forward(x)\nself.backward(x, y)",
    "update": "self.w[l] -= epsilon*self.dw[l]/batch_size\nself.b[l] -= epsilon*self.db[l]/batch_size",
}


def filled(**blanks):
    def fill(match):
        text = textwrap.dedent({**RIGHT, **blanks}.get(match[2], "")).strip("\n")
        return textwrap.indent(text, match[1])

    return re.sub(r"( *)<(\w+)>", fill, SKELETON)


def untouched(blank="# TODO"):
    """The skeleton as it is handed out."""
    blanks = dict.fromkeys(RIGHT.keys() - {"main"}, "# TODO")
    blanks |= dict.fromkeys(
        ("sigmoid", "sigmoid_d", "relu", "relu_d", "predict", "predict_pct"), f"return {blank}"
    )
    return filled(**{**blanks, **UNSCALED, "update": f"self.w[l] = {blank}\nself.b[l] = {blank}"})


BATCHED = {
    "forward": """
    for l in range(1, self.L):
        self.z[l] = self.a[l-1] @ self.w[l].T + self.b[l]
        self.a[l] = self.phi(self.z[l]) if l < self.L-1 else self.softmax(self.z[l])""",
    "softmax": "e = np.exp(z - z.max(axis=-1, keepdims=True))\nreturn e / e.sum(axis=-1, keepdims=True)",
    "backward": """
    self.delta[-1] = self.a[-1] - y
    for l in range(self.L-1, 0, -1):
        rows = np.atleast_2d(self.delta[l])
        self.dw[l] = rows.T @ np.atleast_2d(self.a[l-1]) / len(rows)
        self.db[l] = rows.mean(axis=0)
        self.delta[l-1] = (self.delta[l] @ self.w[l]) * self.phi_d(self.z[l-1])""",
    "before": """
    for t in range(epochs):
        order = np.random.permutation(len(self.trainX))
        for start in range(0, len(order), batch_size):
            rows = order[start:start+batch_size]
            self.forward(self.trainX[rows])
            self.backward(None, self.trainY[rows])
            for l in range(1, self.L):
                self.w[l] -= epsilon * self.dw[l]
                self.b[l] -= epsilon * self.db[l]
    return""",
}

LOCAL_PASS = """
    z, a = [x], [x/255 - 0.5]
    for l in range(1, self.L):
        z.append(self.w[l] @ a[-1] + self.b[l])
        a.append(self.phi(z[l]) if l < self.L-1 else self.softmax(z[l]))
    delta = a[-1] - y
    for l in range(self.L-1, 0, -1):
        self.delta[l], self.dw[l], self.db[l] = delta, np.outer(delta, a[l-1]), delta
        delta = (self.w[l].T @ delta) * self.phi_d(z[l-1])"""
OWN_PASS = """
    for t in range(epochs):
        for rows in np.random.permutation(len(self.trainX)).reshape(-1, batch_size):
            a = [self.trainX[rows]/255 - 0.5]
            for l in range(1, self.L):
                z = a[-1] @ self.w[l].T + self.b[l]
                a.append(self.phi(z) if l < self.L-1 else np.array([self.softmax(row) for row in z]))
            delta = (a[-1] - self.trainY[rows]) / batch_size
            for l in range(self.L-1, 0, -1):
                delta, dw, db = (delta @ self.w[l]) * (a[l-1] > 0), delta.T @ a[l-1], delta.sum(axis=0)
                self.w[l] -= epsilon * dw
                self.b[l] -= epsilon * db
    return"""

CASES = {
    "backward runs its own pass in local variables; a weight decay called alpha": (
        filled(example=example().replace("self.forward(x)", "pass"), backward=LOCAL_PASS)
        .replace("epsilon", "eps")
        .replace("epochs=1000", "epochs=1000, alpha=0.0"),
        {},
        [],
    ),
    "a falling rate, and a step divided by all the rows": (
        filled(reset=f"epsilon *= 0.9\n{RIGHT['reset']}", update=RIGHT["update"].replace("batch_size", "N")),
        {5: 1},
        ["times the mean gradient"],
    ),
    "a rate that falls before every step": (
        filled(reset=f"epsilon *= 0.9\n{RIGHT['reset']}"),
        {},
        ["the learning rate changes as it trains"],
    ),
    "a sixth of the rows held back for validation": (
        filled(before="self.trainX = self.trainX[:len(self.trainX)*5//6]"),
        {},
        [],
    ),
    "a step uphill, on examples drawn with replacement": (
        filled(update=RIGHT["update"].replace("-=", "+=")).replace("permutation(N)", "randint(N, size=N)"),
        {5: 2.5},
        ["not once each"],
    ),
    "backward subtracts y from the probabilities in place": (
        filled(backward=backward().replace("= self.a[l] - y", "= np.subtract(self.a[l], y, out=self.a[l])")),
        {},
        ["backward changes a[4]"],
    ),
    "sgd shifts the pixels otherwise than forward does": (
        filled(centre="self.a[0] = x/255", before=OWN_PASS),
        {5: 1},
        ["sgd trains on x - 0.5, but forward puts other values in a[0]"],
    ),
    "activations for vectors only; scaled inside sgd": (
        filled(
            **UNSCALED,
            sigmoid="return np.array([1/(1+np.exp(-v)) for v in x])",
            relu="return np.array([max(v, 0) for v in x])",
            relu_d="slope = np.zeros(len(x))\nslope[x > 0] = 1\nreturn slope",
            before="self.trainX = self.trainX/255\nself.testX = self.testX/255",
            ending="print(bp.evaluate(bp.testX, bp.testY, 1000))",
        ),
        {},
        ["advice (scalars): relu works on arrays", "only sgd scales"],
    ),
    "saved weights by default; scaled by main; one stray indent": (
        filled(
            **UNSCALED,
            header=' """ Coursework 1\n\nby a student\n"""'.replace(" ", "\0", 1),
            options=", load=True",
            constructor="if load:\n    self.w = list(np.load('best.npy', allow_pickle=True))",
            main="bp = BackPropagation([784,16,10], False)\nbp.trainX = bp.trainX/255\nbp.sgd(epochs=3)",
        ).replace("\0", " "),
        {5: 0.5},
        ["syntax error at line 1 of backprop-softmax.py: unexpected indent"],
    ),
    "each example standardised inside sgd; weights updated a row at a time": (
        filled(
            **UNSCALED,
            example=example(x="(x - x.mean()) / x.std()"),
            update="""
            for j in range(len(self.b[l])):
                self.w[l][j] = np.subtract(self.w[l][j], epsilon*total_w[l][j]/batch_size)
                self.b[l][j] -= epsilon*np.sum(total_b[l][j])/batch_size""",
        ),
        {},
        [],
    ),
    "sgd expects sums from a backward that crashes; softmax twice in loss and predict_pct": (
        filled(
            **EXPECTS_SUMS,
            backward=backward(store="+=").replace(".T", ""),
            loss="return -np.log(self.softmax(pred)[np.argmax(y)])",
            predict_pct="return 100 * self.softmax(self.a[self.L-1])[j]",
        ),
        {3: 1, 4: 3.5, 5: 0.5},
        [
            "backward raised ValueError",
            "which is 10 x 20",
            "w is not transposed",
            "loss applies softmax to pred",
            "predict_pct applies softmax",
        ],
    ),
    "sgd expects sums, and passes a list for x, to a backward not yet written; a mean loss; off by one": (
        filled(
            **{**EXPECTS_SUMS, "example": "self.forward(x)\nself.backward(self.a, y)"},
            backward="pass",
            loss="return -np.mean(y*np.log(pred))",
            predict_pct="return self.a[self.L-1][j-1]",
        ),
        {3: 1, 4: 5, 5: 0.5},
        ["backward gives no result yet", "averaged over the classes", "off by one"],
    ),
    "backward rebinds dw and db; a loss from z; predict with no forward": (
        filled(
            backward="self.db = self.delta[-1] = self.a[-1] - y\nself.dw = np.outer(self.db, self.a[-2])",
            loss="z = self.z[self.L-1]\nreturn np.log(np.sum(np.exp(z))) - z[np.argmax(y)]",
            predict="return np.argmax(self.a[self.L-1])",
        ),
        {3: 1, 4: 4, 5: 0.5},
        ["replaces the list self.dw by one array", "loss ignores its argument pred", "does not call forward"],
    ),
    "sgd takes the gradients that an unwritten backward would return": (
        filled(
            backward="return ...",
            example="self.forward(x)\nnabla_b, nabla_w = self.backward(x, y)\n"
            "total_w = [t + g for t, g in zip(total_w, nabla_w)]\n"
            "total_b = [t + g for t, g in zip(total_b, nabla_b)]",
        ),
        {4: 5},
        ["Next: start from delta[L-1]"],
    ),
    "both passes name sigmoid": (
        filled(forward=forward("sigmoid"), backward=backward("sigmoid_d")),
        {},
        ["advice (phi): forward applies sigmoid by name"],
    ),
    "both passes name sigmoid, with a slip in dw; labels divided by 255": (
        filled(
            forward=forward("sigmoid"),
            backward=backward("sigmoid_d", outer="self.a[l-1], self.delta[l]"),
            example=example(y="y/255"),
        ),
        {4: 1, 5: 1},
        ["it is transposed", "the labels are divided by 255"],
    ),
    "forward names sigmoid, and backward uses phi_d": (
        filled(forward=forward("sigmoid")),
        {4: 1},
        ["it uses relu_d, but forward applies sigmoid"],
    ),
    "syntax errors in relu and softmax, which a list holds": (
        filled(
            relu="return np.maximum(0, x",
            softmax="e = np.exp(z) np.sum(z)",
            constructor="self.layers = [relu] * (self.L-1) + [self.softmax]",
            forward=forward("self.layers[l]").replace("self.softmax", "self.layers[l]"),
        ),
        {1: 1, 5: 0.25},
        ["relu has a syntax error", "softmax has a syntax error"],
    ),
    "softmax ignores its argument; delta is one array; sgd overwrites its arguments": (
        filled(
            softmax="e = np.exp(self.z[self.L-1])\nreturn e/e.sum()",
            backward="""
            self.delta = self.a[-1] - y
            for l in range(self.L-1, 0, -1):
                self.dw[l], self.db[l] = np.outer(self.delta, self.a[l-1]), self.delta
                self.delta = np.dot(self.w[l].T, self.delta) * self.phi_d(self.z[l-1])""",
            before="batch_size = 32\nepochs, epsilon = 5, 0.1",
        ),
        {1: 1, 4: 0.5, 5: 1},
        ["softmax ignores its argument", "replaces the list self.delta", "overwrites its own argument"],
    ),
    "the batch's total is the list that backward overwrites; raw pixels": (
        filled(**UNSCALED, reset="total_w, total_b = self.dw, self.db"),
        {2: 0.5, 5: 2},
        ["the very list that backward overwrites", "left unscaled: while sgd runs"],
    ),
    "a step after every example": (
        filled(
            example="self.forward(x)\nself.backward(x, y)\nfor l in range(1, self.L):\n"
            "    self.w[l] -= epsilon*self.dw[l]\n    self.b[l] -= epsilon*self.db[l]",
            update="pass",
        ),
        {5: 2},
        ["the weights move after every example"],
    ),
    "backward divides by the batch size as it adds; momentum; the network is pickled": (
        filled(
            **{
                **EXPECTS_SUMS,
                "update": """
            v[l] = 0.9*v[l] - epsilon*self.dw[l]; self.w[l] += v[l]
            u[l] = 0.9*u[l] - epsilon*self.db[l]; self.b[l] += u[l]""",
            },
            constructor="self.size = 50",
            before="self.size, v, u = batch_size, [0]*self.L, [0]*self.L",
            backward=backward(store="+= 1/self.size *"),
            after="import pickle; pickle.dump(self, open('saved/net.pkl', 'wb'))",
        ),
        {},
        ["adds 1/50 of each gradient", "momentum of 0.9"],
    ),
    "sgd leaves forward to a backward that crashes; predict_pct takes j for an image": (
        filled(
            forward=forward() + "\n    return",
            backward="self.forward(x)\nself.delta[self.L] = self.a[-1] - y",
            example=example().replace("self.forward(x)", "pass"),
            predict_pct="return max(self.forward(j))",
        ),
        {2: 0.5, 4: 5, 5: 0.5},
        ["forward should return a[4]", "backward raised IndexError"],
    ),
    "a loop in backward with no body yet": (
        filled(backward="for l in range(self.L-1, 0, -1):\n    # TODO\n\nreturn self.dw"),
        {4: 5},
        ["backward gives no result yet, as line"],
    ),
    "only the output's delta, in place of the list; an unreachable blank": (
        filled(backward="self.delta = self.a[-1] - y", loss="return np.log(pred[np.argmax(y)])\nreturn ..."),
        {3: 1, 4: 4},
        ["layers [1, 2, 3] get no gradient", "the minus sign is missing"],
    ),
    "* for @; scores left in a[-1], whose softmax predict_pct takes": (
        filled(
            backward=backward().replace(
                "np.dot(self.w[l+1].T, self.delta[l+1])", "(self.w[l+1].T * self.delta[l+1])"
            ),
            forward=forward() + "\n    self.a[-1] = self.z[-1]",
            predict_pct="return self.softmax(self.a[-1])[j]",
        ),
        {2: 1, 4: 3.5},
        ["softmax is not applied", "delta[3] needs 20 entries"],
    ),
    "an undefined name late in backward; new weights for each batch": (
        filled(
            backward=backward() + "\n    print(gradients)",
            reset=RIGHT["reset"] + "\nself.w = [np.random.uniform(-0.1, 0.1, w.shape) for w in self.w]",
        ),
        {4: 0.5, 5: 2},
        ["backward raised NameError", "drawn or set anew"],
    ),
    "a derivative that np.vectorize truncates": (
        filled(sigmoid_d="return np.vectorize(lambda v: 0 if v < -12 else sigmoid(v) * (1 - sigmoid(v)))(x)"),
        {5: 0.25},
        ["sigmoid_d("],
    ),
    "whole batches": (filled(**BATCHED), {}, []),
    "whole batches, with no bias in forward": (
        filled(**{**BATCHED, "forward": BATCHED["forward"].replace(" + self.b[l]", "")}),
        {2: 2.5},
        ["the bias is missing"],
    ),
}

# These are for a marker to look at. Nothing is taken for what the grader cannot tell.
DOUBTFUL = {
    "a syntax error in a helper with no marks of its own": (
        filled(helpers="def normalise(x):\n    return x / 255 -", centre="self.a[0] = normalise(x)"),
        {5: 0.5},
        ["it calls normalise, which has a syntax error"],
    ),
    "sgd reads its log after the last step, as if there had been many epochs": (
        filled(after="print(test_log[20])"),
        {},
        ["It may only need a longer run"],
    ),
    "a constructor that crashes": (
        filled(constructor="self.w = np.load('weights.npy')"),
        {2: 3, 4: 5, 5: 4},
        ["this could not be run, as BackPropagation() raised FileNotFoundError"],
    ),
    "sgd relies on totals that a broken backward keeps": (
        filled(
            reset="self.sum_w = [0*w for w in self.w]\nself.sum_b = [0*b for b in self.b]",
            backward="self.sum_w[1] += gradient\nself.sum_b[1] += gradient",
            example="self.forward(x)\nself.backward(x, y)",
            update=RIGHT["update"].replace("total_", "self.sum_"),
        ),
        {4: 5},
        ["sgd could not be judged"],
    ),
}

OLD_NUMPY = filled(
    header="import math",
    softmax="return math.exp(z) / sum(math.exp(z))",
    loss="return float(-np.log(pred[y == 1]))",
    after="np.save('weights.npy', self.w)",
)

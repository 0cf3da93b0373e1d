// Build with `python report/build.py`. Every measured number is read from results/, through results.typ.
// The prose interprets today's results: after running the experiments again, read it again.
#import "results.typ": *

#set document(title: "What decides a network's accuracy on Fashion-MNIST", date: none)
#set page(paper: "a4", margin: (x: 22mm, y: 22mm), numbering: "1")
#set text(size: 11pt, lang: "en", region: "gb")
#set par(justify: true, leading: 0.6em, spacing: 1em)
#set heading(numbering: "1")
#show heading: set text(size: 12.5pt)
#set figure(gap: 0.5em)
#show figure: set block(above: 1.3em, below: 1.3em)

#let time = experiment("training_time")
#let rate = experiment("learning_rate")
#let grid-search = experiment("rate_by_batch")
#let batch = experiment("batch_size")
#let shape = experiment("topology")
#let phi = experiment("activation")
#let all = (time, rate, grid-search, batch, shape, phi)
#let mlp = json("results/best-mlp/test.json")
#let convnet = json("results/best-convnet/test.json")
#let published = json("results/published.json")

#let at-rate(r) = pick(rate.settings, learning_rate: r)
#let at-batch(b) = pick(batch.settings, batch_size: b)
#let at-shape(hidden) = pick(shape.settings, hidden: hidden)
#let at-depth(n) = at-shape(if n == 0 { "none" } else { (("20",) * n).join("-") })
#let at-phi(name) = pick(phi.settings, activation: name)

#align(center)[
  #text(size: 17pt, weight: "bold")[What decides a network's accuracy on Fashion-MNIST] \
  Neural Computation, coursework 1, task 6
]

We trained #count(all.map(e => e.trials).sum()) networks with our NumPy implementation of backpropagation.
The learning rate matters most: it spans everything from chance to #pct(rate.chosen.val_accuracy.mean) for one network.
Once it is tuned, width is worth a few points, while a few more layers, moderate batch sizes and the choice among the usual
activations are worth about one or less. Our best test accuracy is *#pct(convnet.accuracy, digits: 2)* with convolutions and
*#pct(mlp.accuracy, digits: 2)* with dense layers alone.

= Method

*Baseline.* Unless we say otherwise, the network has hidden layers of #rate.fixed.hidden ReLUs and a softmax
output. It minimises cross-entropy by plain stochastic gradient descent, in batches of #rate.fixed.batch_size, for
#rate.fixed.epochs epochs, on pixels scaled to $[-1/2, 1/2]$. Its gradients agree with finite differences.

*Data.* We held out #count(rate.rows.validation) of the training images, with each class in proportion, and trained on the
other #count(rate.rows.training). Every comparison and every choice uses those validation images, scored after the last epoch. The
#count(rate.rows.test) test images score only the setting that each experiment chose.

*Noise.* Each setting ran from #calc.min(..all.map(e => e.chosen.n)) to #calc.max(..all.map(e => e.chosen.n)) seeds, which set the starting weights and the
shuffles. We give means with 95% Student intervals, as do the bars and bands in the figures. Differences are paired by seed, and
called _within the noise_ when their interval includes zero. The intervals leave out the luck of which images were held
out, a standard error of #sampling(rate.chosen.val_accuracy.mean, rate.rows.validation) points that largely cancels in comparisons.

*Fairness.* The best learning rate shifts with the batch size, the shape and the activation, so we compare each value of
those at its own best rate, from a grid that brackets it. All the runs took #calc.round(all.map(e => e.seconds).sum() / 60) minutes of processor time.

= Training time

#let curves = json("results/training_time/epochs.json")
#let (narrow, wide) = time.settings.map(s => s.hidden).dedup().sorted(key: hidden => -hidden.len())
#let lowest(hidden) = curves.at(hidden).val_loss.enumerate(start: 1).sorted(key: ((_, loss)) => loss.mean).first()
#let after(hidden, epochs) = pick(time.settings, hidden: hidden, epochs: epochs)
#let longest = curves.at(wide).loss.len()

We trained the baseline and a network with one layer of #wide units for #longest epochs, at rate #time.fixed.learning_rate (@fig-time).

#figures("training_time", "training_time_loss")[Accuracy and loss by epoch. Training keeps improving; validation does not.] <fig-time>

Most of the gain comes early. The baseline scores #val(after(narrow, 1)) after one epoch and #val(after(narrow, 10)) after ten; going on to
#longest adds only #gap(time, after(narrow, longest), after(narrow, 10)). The wider network's validation loss is lowest at epoch #lowest(wide).at(0)
(#fixed(lowest(wide).at(1).mean, digits: 2)) and climbs to #fixed(after(wide, longest).val_loss.mean, digits: 2) by the end, when it gets
#pct(after(wide, longest).accuracy.mean) of its training images right but only #pct(after(wide, longest).val_accuracy.mean) of the others. That is
over-fitting. It shows in the loss far more than in the accuracy, which changes by
#gap(time, after(wide, longest), after(wide, 30)) after epoch #after(wide, 30).epochs: the network makes about as many mistakes, with more confidence. The baseline has
fewer weights with which to memorise, so its loss turns later (epoch #lowest(narrow).at(0)) and more gently.
The chosen setting, #time.chosen.hidden units for #time.chosen.epochs epochs, scores #test(time) on the test set.

= Learning rate

#let rates = rate.settings.map(s => s.learning_rate).sorted()
#let unstable = by-seed(rate, at-rate(0.5))
#let blown = rate.settings.filter(s => s.diverged > 0)

We tried #rates.len() rates from #rates.first() to #rates.last(), about evenly spaced on a log scale (@fig-rate).

#figures("learning_rate", "learning_rate_curves")[Final accuracy by rate, and the learning curves of four rates.] <fig-rate>

The best rate is #rate.chosen.learning_rate, with #val(rate.chosen) (test: #test(rate)). The peak is broad: its lead over half that rate is
#gap(rate, rate.chosen, at-rate(0.05)), and over twice that rate #gap(rate, rate.chosen, at-rate(0.2)). The coursework's default,
#at-rate(0.01).learning_rate, gives up #gap(rate, rate.chosen, at-rate(0.01)).

The two sides fail differently. Low rates are merely slow: their curves are still rising, and their training accuracy is no better than
their validation accuracy (#pct(at-rate(0.002).accuracy.mean) and #pct(at-rate(0.002).val_accuracy.mean) at #at-rate(0.002).learning_rate), so more epochs should help. High rates fall off a cliff. At
#at-rate(0.5).learning_rate the seeds end anywhere from #pct(calc.min(..unstable)) to #pct(calc.max(..unstable))\; at #at-rate(2).learning_rate all end at
#pct(at-rate(2).val_accuracy.mean), which is chance; and from #calc.min(..blown.map(s => s.learning_rate)) upwards the loss explodes in
#blown.map(s => s.diverged).sum() of #blown.map(s => s.diverged + s.n).sum() runs. A loss that stays finite at chance suggests that one large
step has switched a whole layer of ReLUs off, after which no gradient passes. It is safer to err low than high.

= Batch size

#let best-rate(b) = pick(grid-search.settings, batch_size: b)
#let cell(b, r) = pick(grid-search.settings, batch_size: b, learning_rate: r)
#let sizes = batch.settings.map(s => s.batch_size).sorted()

We crossed #sizes.len() batch sizes with #grid-search.settings.map(s => s.learning_rate).dedup().len() rates. We then ran each size at its best rate again from new
seeds, so that the luck that picked the rate does not count (@fig-batch).

#figures("batch_size", "rate_by_batch")[Accuracy by batch size, and the whole grid, with each size's best rate in bold and × for divergence.] <fig-batch>

At a fixed rate of #cell(10, 0.01).learning_rate, batch size looks decisive: #val(cell(sizes.first(), 0.01)) in batches of #sizes.first(), and
#val(cell(sizes.last(), 0.01)) in batches of #count(sizes.last()). Most of that is the number of steps, since a larger batch takes fewer in an epoch.
The grid is nearly constant along its diagonals, where rate over batch size is the same: #pct(cell(10, 0.01).val_accuracy.mean),
#pct(cell(50, 0.05).val_accuracy.mean) and #pct(cell(100, 0.1).val_accuracy.mean) in batches of #(10, 50, 100).map(b => str(at-batch(b).batch_size)).join(", ", last: " and "). Accordingly the best rate
grows in proportion, from #best-rate(10).learning_rate at #best-rate(10).batch_size to #best-rate(100).learning_rate at #best-rate(100).batch_size. With rates tuned, the gap
between those two sizes is #gap(batch, at-batch(10), at-batch(100)).

The rule breaks down beyond that, because the rate meets the cliff of @fig-rate and can grow no further. Batches of #at-batch(500).batch_size lose
#gap(batch, batch.chosen, at-batch(500)), and at #count(sizes.last()) one of the new seeds collapsed to #pct(calc.min(..by-seed(batch, at-batch(sizes.last())))),
hence that wide bar. Small batches cost time instead: a run took #fixed(at-batch(10).seconds) s at #at-batch(10).batch_size and #fixed(at-batch(50).seconds) s at
#at-batch(50).batch_size, with no saving above that. The chosen size, #batch.chosen.batch_size, scores #test(batch) on the test set, but the baseline's is
the better bargain, trailing by #gap(batch, batch.chosen, at-batch(50)).

= Topology

We varied the width of a single hidden layer, and the number of hidden layers of #at-depth(1).hidden units (@fig-shape).

#figures("topology_width", "topology_depth")[Accuracy by width and by depth. Note the narrow vertical scales.] <fig-shape>

Width helps, with diminishing returns. Going from #at-shape("10").hidden units to #at-shape("100").hidden gains
#gap(shape, at-shape("100"), at-shape("10"))\; going on to #at-shape("256").hidden gains #gap(shape, at-shape("256"), at-shape("100")) for
#fixed(at-shape("256").seconds / at-shape("100").seconds) times the processor time. The chosen shape, #shape.chosen.hidden units, scores #test(shape) on the test set.

Depth beyond one hidden layer does not help. With no hidden layer the model is linear and reaches #val(at-depth(0))\; the first hidden layer adds
#gap(shape, at-depth(1), at-depth(0)), and three more change that by #gap(shape, at-depth(4), at-depth(1)). A likely reason is that later layers cannot recover what a narrow
first layer has thrown away. Eight layers are #gap(shape, at-depth(4), at-depth(8)) worse than four. They also fit the _training_ images worse
(#pct(at-depth(8).accuracy.mean) against #pct(at-depth(4).accuracy.mean)), so the trouble is optimisation and not over-fitting: the coursework's small starting weights
shrink the signal at every layer, and a deep network is slow to start.

= Activation

We gave the baseline each of #tuned("activation").len() activations, over a grid of rates (@fig-phi).

#figures("activation", "activation_by_rate")[Accuracy by activation at its best rate, and the whole grid (× for divergence).] <fig-phi>

Having a non-linearity matters more than which one. With the identity the layers collapse into a linear model, and its
#val(at-phi("identity")) matches that of no hidden layer. The best is #upper(phi.chosen.activation), with #val(phi.chosen) (test: #test(phi)). Its lead is
#gap(phi, phi.chosen, at-phi("relu")) over ReLU, #gap(phi, phi.chosen, at-phi("tanh")) over tanh and #gap(phi, phi.chosen, at-phi("swish")) over swish. Having picked the best of
many, we would not trust the order among the leaders.

The sigmoid shows why rates must be tuned. At the default rate it scores #pct(pick(phi.settings, activation: "sigmoid", learning_rate: 0.01).val_accuracy.mean) and
looks useless. Its slope is at most $1/4$, so the gradient shrinks at each layer on the way back; at rate #at-phi("sigmoid").learning_rate, which ruins ReLU, it
reaches #val(at-phi("sigmoid")), behind ReLU by #gap(phi, at-phi("relu"), at-phi("sigmoid")). The two bounded activations, sigmoid and tanh, are the only ones that still learn at that rate.

= The best accuracy

#let (m, c) = (mlp.recipe, convnet.recipe)
#let row(name, result, reference) = (
  name, count(result.parameters), str(result.recipe.epochs), str(calc.round(result.seconds / 60)),
  pct(result.validation.at(result.chosen).accuracy, digits: 2), strong(pct(result.accuracy, digits: 2)), pct(reference),
)

The experiments point to wide layers, a remedy for over-fitting, and a rate that is high at first without staying there. Both final models use
batch normalisation, dropout, label smoothing of #m.label_smoothing, and AdamW with weight decay #m.weight_decay, at a rate that rises to #m.peak_rate and then falls to zero.
Training images are mirrored and shifted by a pixel at random, except in the last epochs.

The dense model has hidden layers of #m.widths.map(str).join(" and ") units. We validated #mlp.validation.len() versions: a run of
#mlp.validation.plain.recipe.epochs epochs on plain images gave #pct(mlp.validation.plain.accuracy, digits: 2), and the longer one on varied images won. The convolutional model, of which
we validated one version, has $3 times 3$ convolutions of #c.widths.map(str).join(", ", last: " and ") filters, pooled after the first and third, and then one dense hidden layer.
Each was then trained on all #count(convnet.trained_on) images and scored once on the test set (@tab-best).

#figure(
  table(
    columns: 7, align: (left, ..(right,) * 6), stroke: none, inset: (x: 6pt, y: 3pt),
    table.hline(), [Model], [Parameters], [Epochs], [Minutes], [Validation], [Test], [Published], table.hline(stroke: 0.5pt),
    ..row([Dense], mlp, published.mlp), ..row([Convolutional], convnet, published.two_layer_convnet), table.hline(),
  ),
  caption: [The final models, beside the MLP and the best convnet of two convolutions in #published.source.],
) <tab-best>

These are single runs, with standard errors of #sampling(mlp.accuracy, mlp.scored_on) and #sampling(convnet.accuracy, convnet.scored_on) points from the finite test set. The
#fixed(100 * (convnet.accuracy - mlp.accuracy)) points between them are well beyond that. A convolution shares each filter across the picture, whereas a dense layer has to learn a collar
or a sleeve anew in every position.

#figure(confusion(convnet), caption: [The convolutional model on the test set: true classes in rows, predicted classes in columns.]) <tab-confusion>

#let names = convnet.class_names
#let counts = convnet.confusion
#let recall(result, i) = result.confusion.at(i).at(i) / result.confusion.at(i).sum()
#let classes = range(names.len())
#let hardest = classes.sorted(key: i => recall(convnet, i)).first()
#let mistakes(among) = among.map(i => among.filter(j => j != i).map(j => counts.at(i).at(j)).sum()).sum()
#let tops = ("T-shirt/top", "Pullover", "Dress", "Coat", "Shirt").map(name => names.position(n => n == name))
#let shoes = ("Sandal", "Sneaker", "Ankle boot").map(name => names.position(n => n == name))
#let rival = classes.filter(j => j != hardest).sorted(key: j => counts.at(hardest).at(j)).last()

The mistakes are not spread evenly (@tab-confusion). Of all #mistakes(classes), as many as #mistakes(tops) confuse one upper-body garment or dress with another, and #mistakes(shoes) one
shoe with another. The hardest class is #names.at(hardest), at #pct(recall(convnet, hardest)) (the dense model: #pct(recall(mlp, hardest))); it is taken for
#names.at(rival) #counts.at(hardest).at(rival) times, and the reverse happens #counts.at(rival).at(hardest) times. These classes share an outline and differ in details, such as
buttons, that barely survive at this resolution.

= Conclusion

Tune the learning rate first, and tune it again whenever the batch size or the activation changes: at a fixed rate, both seem to matter far more than they do.
Then prefer width to depth, and stop when the validation loss turns. Our comparisons hold for a budget of #rate.fixed.epochs epochs of plain gradient descent, which
favours settings that learn quickly; with a longer budget or better starting weights, deep networks and large batches may close their gaps.

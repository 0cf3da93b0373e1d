// Build with `python report/build.py`. Every measured number is read from results/.
// The prose interprets those numbers. Each `claim` stops the build if new results no longer bear it out.
#import "../backprop/studies/results.typ": *
#show: paper.with(assignment: (title: "Neural Computation, coursework 1", paper: "a4"), "What decides a network's accuracy on Fashion-MNIST")

#let saved(name) = json("results/" + name + ".json")
#let five = ("training_time", "learning_rate", "batch_size", "topology", "activation").map(saved)
#let (time, rate, batch, shape, phi) = five
#let (combined, final, failures, deep-he, ablation) = ("combined", "final", "failures", "deep_he", "ablation").map(saved)
#let (mlp, convnet, published) = ("best-mlp/test", "best-convnet/test", "published").map(saved)
#let sweeps = (..five, combined, deep-he, ablation)

#let at-rate(r) = pick(rate, learning_rate: r)
#let at-batch(b, ..rate) = pick(batch, batch_size: b, ..rate)
#let at-shape(hidden) = pick(shape, hidden: hidden)
#let at-depth(n) = at-shape(if n == 0 { "none" } else { (("20",) * n).join("-") })
#let at-phi(name, ..rate) = pick(phi, activation: name, ..rate)
#let claim(holds, words) = assert(holds, message: "the results no longer show that " + words)
#let score(setting) = {
  claim(setting.diverged == 0, "every seed trains in " + repr(setting))
  100 * mean(setting.val_accuracy)
}
#let lead(a, b) = score(a) - score(b)
#let share(setting) = pct(score(setting) / 100)
#let figures(left, right, caption) = side-by-side(
  ..(left, right).map(name => image("results/figures/" + name + ".png")), caption,
)

#let works = (
  fashion: [H. Xiao, K. Rasul, R. Vollgraf. Fashion-MNIST: a novel image dataset for benchmarking machine learning algorithms. arXiv:1708.07747, 2017.],
  goyal: [P. Goyal et al. Accurate, large minibatch SGD: training ImageNet in 1 hour. arXiv:1706.02677, 2017.],
  glorot: [X. Glorot, Y. Bengio. Understanding the difficulty of training deep feedforward neural networks. AISTATS, 2010.],
  he: [K. He, X. Zhang, S. Ren, J. Sun. Delving deep into rectifiers: surpassing human-level performance on ImageNet classification. ICCV, 2015.],
  adamw: [I. Loshchilov, F. Hutter. Decoupled weight decay regularization. ICLR, 2019.],
  norm: [S. Ioffe, C. Szegedy. Batch normalization: accelerating deep network training by reducing internal covariate shift. ICML, 2015.],
  dropout: [N. Srivastava et al. Dropout: a simple way to prevent neural networks from overfitting. JMLR 15, 2014.],
  muon: [K. Jordan et al. Muon: an optimizer for hidden layers in neural networks. 2024.],
)
#let see(key) = "[" + str(works.keys().position(k => k == key) + 1) + "]"

// A setting that two experiments share is the same runs in both.
#let distinct = (sweeps.slice(0, 6).map(e => e.settings).flatten().dedup(key: s => (s.hidden, s.activation, s.learning_rate, s.batch_size, s.epochs)))
#let trained = distinct.map(s => s.val_accuracy.len() + s.diverged).sum() + deep-he.runs + ablation.runs - 2 * ablation.seeds  // its first two steps are among the rates
We trained #count(trained) networks with our NumPy implementation of backpropagation. The learning rate matters most: it
takes one network from chance to #share(best(rate)). Once it is tuned, width is worth a few points, while a few more layers, moderate batch sizes
and the choice among the usual activations are worth about one or less. The coursework's class, tuned, scores *#pct(final.accuracy, digits: 2)* on the test set.
With further techniques we reach *#pct(mlp.accuracy, digits: 2)* with dense layers and *#pct(convnet.accuracy, digits: 2)* with convolutions.

= Method

*Baseline.* Unless we say otherwise, the network has hidden layers of #best(rate).hidden ReLUs and a softmax output. It minimises cross-entropy by
plain stochastic gradient descent at rate 0.01, in batches of #best(rate).batch_size, for #best(rate).epochs epochs, on pixels scaled to $[-1\/2, 1\/2]$. Its gradients agree with
finite differences. The five experiments ran on our faster engine, which a test holds equal to the coursework's class step for step.

*Data.* Of Fashion-MNIST's training images #see("fashion"), we held out #count(rate.rows.validation), with each class in proportion, and trained on the other
#count(rate.rows.training). Every comparison and choice uses those validation images. The #count(final.scored_on) test images score only the final models of @sec-best.

*Noise.* Each setting ran from #span(sweeps.map(e => e.seeds)) seeds, which set the starting weights and the shuffles. We give means with 95% Student intervals, which are the bars in the figures; dots and faint lines are single runs.
Differences are paired by seed, and called _within the noise_ when their interval includes zero. The intervals leave out the luck of which images
were held out, a standard error of #sampling(mean(best(rate).val_accuracy), rate.rows.validation) points that largely cancels in comparisons.

*Fairness.* The best learning rate shifts with the batch size, the shape and the activation, so we compare each value of those at the best of several rates.
@tab-summary has the outcome of all five experiments.

#figure(summary(..five), caption: [Validation accuracy of the baseline's value, the best, and the worst that did not diverge. A best value may be tied with others within the noise. The first row is at rate #best(time).learning_rate, and the last three at each value's best rate.]) <tab-summary>

= Training time

#let (narrow, wide) = ("20-20-20", "100").map(hidden => pick(time, hidden: hidden))
#let turn = lowest-loss(wide)
#let half = after(wide, calc.quo(wide.epochs, 2))
#claim(lead(after(narrow, 10), after(narrow, 1)) > 3 * lead(narrow, after(narrow, 10)), "most of the gain comes early")
#claim(turn.epochs < half.epochs and mean(wide.val_loss) > 1.2 * mean(turn.val_loss), "the wide network over-fits")
#claim(calc.abs(lead(wide, half)) < 1, "over-fitting hardly shows in the accuracy")

We trained the baseline and a network with one layer of #wide.hidden units for #wide.epochs epochs, at rate #wide.learning_rate (@fig-time). Most of the gain comes early.
The baseline scores #val(after(narrow, 1)) after one epoch and #val(after(narrow, 10)) after ten; going on to #narrow.epochs adds #gap(narrow, after(narrow, 10)).

#figures("training_time", "training_time_loss")[Accuracy and loss by epoch. Training figures are means over each epoch, so at first they lag behind validation, which is scored at its end.] <fig-time>

The wider network's validation loss is lowest at epoch #turn.epochs (#fixed(mean(turn.val_loss), digits: 2)) and climbs to #fixed(mean(wide.val_loss), digits: 2) by the end, when it gets
#train(wide) of its training images right but #share(wide) of the others. That is over-fitting. It shows in the loss far more than in the accuracy, which changes by
#gap(wide, half) after epoch #half.epochs: the network makes about as many mistakes, with more confidence.

= Learning rate

#let rates = tried(rate, "learning_rate")
#let blown = rate.settings.filter(s => s.diverged > 0).map(s => s.learning_rate)
#let dead(r) = mean(failures.dead.at(r))
#claim(lead(best(rate), at-rate(0.05)) < 1 and lead(best(rate), at-rate(0.2)) < 1, "the peak is broad")
#claim(calc.abs(100 * mean(at-rate(0.002).accuracy) - score(at-rate(0.002))) < 2, "low rates under-fit")
#claim(score(at-rate(1)) < 30 and dead("1") > 0.6 and dead("1") > 2 * dead("0.1"), "high rates kill the units")

We tried #rates.len() rates from #rates.first() to #rates.last() (@fig-rate). The highest mean is at #best(rate).learning_rate, with #val(best(rate)). The peak is broad, with every rate from
0.05 to 0.2 within a point of it, but the coursework's default of 0.01 gives up #gap(best(rate), at-rate(0.01)).

#figures("learning_rate", "learning_rate_curves")[Final accuracy by rate, and the learning curves of four rates.] <fig-rate>

The two sides fail differently. Low rates are merely slow: their curves are still rising, and training accuracy is no better than validation accuracy
(#train(at-rate(0.002)) and #share(at-rate(0.002)) at 0.002). High rates fall off a cliff: at rate 1 the mean is #share(at-rate(1))#if blown != () [, and
at #calc.min(..blown) the loss explodes]. To see why, we counted _dead_ units, those that are off for all of 1,000 unseen images and so pass no gradient
(@fig-inside, left). After #failures.epochs epochs, #pct(dead("0.1"), digits: 0) of the hidden units are dead at rate 0.1, #pct(dead("0.5"), digits: 0) at 0.5 and #pct(dead("1"), digits: 0) at 1.
A large step pushes a ReLU's input below zero, where its slope is zero and nothing pulls it back. It is safer to err low.

#figures("dead_units", "gradient_flow")[Inside the coursework's class: dead units by rate, and the error $delta$ on its way back through untrained networks (geometric mean over seeds).] <fig-inside>

= Batch size

#let sizes = tried(batch, "batch_size")
#let at-default(b) = at-batch(b, learning_rate: 0.01)
#let diagonal = ((20, 0.02), (50, 0.05), (100, 0.1), (200, 0.2)).map(((b, r)) => at-batch(b, learning_rate: r))
#claim(calc.max(..diagonal.map(score)) - calc.min(..diagonal.map(score)) < 1.2, "rate over batch size decides")
#claim(at-batch(200).learning_rate > at-batch(20).learning_rate, "the best rate grows with the batch")
#claim(at-batch(1000).learning_rate < 1 and lead(best(batch), at-batch(1000)) > 2, "the largest batch meets the cliff")

At the default rate, batch size looks decisive: #val(at-default(sizes.first())) in batches of #sizes.first(), and #share(at-default(sizes.last())) in batches of
#count(sizes.last()) (@fig-batch). Most of that is the number of steps, since a larger batch takes fewer in an epoch. Keeping rate over batch size constant, as Goyal et al. advise
#see("goyal"), gives #listed(diagonal.map(s => share(s))) in batches of #listed(diagonal.map(s => s.batch_size)). Accordingly the best rate grows, from
#at-batch(20).learning_rate at 20 to #at-batch(200).learning_rate at 200, and with rates tuned those two sizes differ by #gap(at-batch(20), at-batch(200)).

#figures("batch_size", "batch_size_by_rate")[Accuracy by batch size, and the whole grid, with each size's best rate in bold.] <fig-batch>

The rule breaks down beyond that, because the rate meets the cliff of @fig-rate and can grow no further: batches of #count(sizes.last()) lose
#gap(best(batch), at-batch(sizes.last())) even at their best rate. Small batches cost time instead, as an epoch has more steps.

= Topology

#let shrink(name) = count(int(calc.round(1 / failures.delta.at(name))))
#claim(lead(at-shape("100"), at-shape("10")) > 2 * lead(at-shape("200"), at-shape("100")), "width has diminishing returns")
#claim(calc.abs(lead(at-depth(4), at-depth(1))) < 0.7, "depth does not help")
#claim(lead(at-depth(4), at-depth(8)) > 0.5 and mean(at-depth(8).accuracy) < mean(at-depth(4).accuracy), "eight layers under-fit")
#claim(failures.delta.at("ReLU, 8 layers") < 0.01 and failures.delta.at("ReLU, 8 layers, He") > 0.2, "He's weights keep delta")
#claim(lead(best(deep-he), at-depth(8)) > 0, "He's weights help eight layers")

Width helps, with diminishing returns (@fig-shape). In a single hidden layer, going from 10 units to 100 gains #gap(at-shape("100"), at-shape("10")), and going on to 200
gains #gap(at-shape("200"), at-shape("100")). Depth beyond one hidden layer does not help. With none the model is linear and reaches #val(at-depth(0))\; the first layer of 20 adds
#gap(at-depth(1), at-depth(0)), and three more change that by #gap(at-depth(4), at-depth(1)). A likely reason is that later layers cannot recover what a narrow first layer has thrown away.

#figures("topology_width", "topology_depth")[Accuracy by width and by depth. Note the narrow vertical scales.] <fig-shape>

Eight layers are #gap(at-depth(4), at-depth(8)) worse than four. They also fit the _training_ images worse (#train(at-depth(8)) against #train(at-depth(4))), so the trouble is
optimisation. The gradient vanishes #see("glorot"): with the coursework's starting weights, $delta$ is #shrink("ReLU, 8 layers") times smaller in the first layer than in the last
(@fig-inside, right). He's starting weights #see("he") are $sqrt(6)$ times larger. With them the ratio is #fixed(1 / failures.delta.at("ReLU, 8 layers, He")), and the
same eight layers then reach #val(best(deep-he)), up from #val(at-depth(8)).

= Activation

#let leaders = ("relu", "leaky_relu", "elu", "tanh").map(at-phi)
#let sigmoid = at-phi("sigmoid")
#claim(calc.abs(lead(at-phi("identity"), at-depth(0))) < 1, "the identity matches no hidden layer")
#claim(calc.max(..leaders.map(score)) - calc.min(..leaders.map(score)) < 1, "the leaders are within a point")
#claim(sigmoid.learning_rate >= 0.5 and score(at-phi("sigmoid", learning_rate: 0.01)) < 30, "the sigmoid needs a high rate")
#claim(("leaky_relu", "elu").all(name => at-phi(name, learning_rate: 1).diverged > 0), "leaky ReLU and ELU explode")
#claim(score(at-phi("tanh", learning_rate: 1)) > 70, "tanh survives rate 1")

Having a non-linearity matters more than which one (@fig-phi). With the identity the layers collapse into a linear model, and its #val(at-phi("identity")) is within a point of having no
hidden layer. ReLU, leaky ReLU, ELU and tanh lie within a point of each other, from #pct(calc.min(..leaders.map(score)) / 100) to #pct(calc.max(..leaders.map(score)) / 100), and we
would not trust their order. They differ in how they fail. At rate 1, ReLU's units die; leaky ReLU and ELU, which keep a slope below zero and have no upper bound, explode
instead; and the bounded tanh still reaches #share(at-phi("tanh", learning_rate: 1)).

#figures("activation", "activation_by_rate")[Accuracy by activation at its best rate, and the whole grid (× for divergence).] <fig-phi>

The sigmoid shows why rates must be tuned. At the default rate it scores #share(at-phi("sigmoid", learning_rate: 0.01)) and looks useless. Its slope is at most $1\/4$,
so $delta$ shrinks #shrink("sigmoid, 3 layers") times over three layers, against #shrink("ReLU, 3 layers") times with ReLU (@fig-inside). At rate #sigmoid.learning_rate, which ruins ReLU,
it reaches #val(sigmoid).

= The best accuracy <sec-best>

#let named = (relu: "ReLU", leaky_relu: "leaky ReLU", elu: "ELU", tanh: "tanh")
#let together = pick(combined, activation: best(phi).activation, batch_size: best(batch).batch_size)
#let alone = pick(combined, activation: "relu", batch_size: 50)
#let steps = saved("ablation_steps").pairs().map(((name, place)) => (name, ablation.settings.at(place)))
#let gains = steps.windows(2).map(((before, step)) => lead(step.at(1), before.at(1)))
#let validated(result) = result.validation.at(result.chosen)
#let described(result, unit) = {
  let r = result.recipe
  let words = result.at("description", default: "Hidden layers").trim(".")
  let optimizer = (muon: "Muon", adamw: "AdamW").at(r.at("optimizer", default: "adamw"))
  [#lower(words.first())#words.slice(1) (#listed(r.widths) #unit\; #optimizer\; dropout #r.dropout)]
}
#claim(lead(together, alone) < 0.7, "the winners add little to the best shape")
#claim(gains.slice(0, 3).sum() > 2 * gains.slice(3).sum(), "the first three changes give most of the gain")
#let wrong = (1 - convnet.accuracy) * convnet.scored_on
#claim(calc.abs(saved("convnet_mistakes").wrong - wrong) < 2.5, "these are the convnet's mistakes; run experiments/mistakes.py")

*The winners combined.* We gave the winners to the coursework's own class. One layer of #together.hidden units, #named.at(together.activation) and batches of #together.batch_size, with the rate tuned again, score
#val(together), against #val(alone) for that shape with ReLU in batches of #alone.batch_size: the smaller gains do not add up. We then trained the better setting (#named.at(final.activation), batches of #final.batch_size, rate
#final.learning_rate) on all #count(final.trained_on) images, for #final.epochs epochs, shortly before the validation loss of @fig-time turns. It scores
*#pct(final.accuracy, digits: 2)* on the test set.

*Beyond the coursework.* @tab-ablation improves the network step by step. A tuned rate, width and a falling rate, which lets the noise of the last steps die down, give most of the gain.
AdamW #see("adamw"), batch normalisation #see("norm") and dropout #see("dropout") add less in ten epochs, when there is not yet much over-fitting to prevent. The last two rows are our recipes, which train for longer on images that
are varied at random, and average each prediction with that for the mirrored image. Each was chosen on another draw of as many validation images (from #span((mlp, convnet).map(r => r.validation.len())) candidates), then trained on all the images and scored once. The dense one has
#described(mlp, "units"). The convolutional one has #described(convnet, "filters").
#if (mlp, convnet).any(r => r.recipe.at("optimizer", default: none) == "muon") [Muon #see("muon") is an optimiser that makes each weight matrix's step nearly orthogonal.]

#figure(
  ruled(
    ([Step], [Epochs], [Validation], [Gain], [Test]),
    (
      ..steps.zip((none, ..gains)).map((((name, s), gain)) => (name, str(s.epochs), val(s), if gain != none { fixed(gain) }, [])),
      table.hline(stroke: 0.5pt),
      ..(("Dense recipe", mlp), ("Convolutional recipe", convnet)).map(((name, r)) => (
        [#name (#count(r.parameters) weights)], listed((validated(r), r).map(run => run.recipe.epochs).dedup()).replace(" and ", " / "),
        pct(validated(r).accuracy), [], strong(pct(r.accuracy, digits: 2)),
      )),
    ),
  ),
  caption: [From the coursework's network to the best; the steps add up. The recipes are single runs#if (mlp, convnet).any(r => r.recipe.epochs != validated(r).recipe.epochs) [; where there are two numbers of epochs, the second is the final run's].],
) <tab-ablation>

#let names = convnet.class_names
#let mistakes(among) = among.map(i => among.filter(j => j != i).map(j => convnet.confusion.at(i).at(j)).sum()).sum()
#let tops = ("T-shirt/top", "Pullover", "Dress", "Coat", "Shirt").map(name => names.position(n => n == name))
#let worst = hardest(convnet)
#claim(convnet.accuracy > mlp.accuracy + 0.015 and 2 * mistakes(tops) > mistakes(range(10)), "convolutions win, and fail on tops")

The test set's standard error is about #sampling(mlp.accuracy, mlp.scored_on) points, so the #fixed(100 * (convnet.accuracy - mlp.accuracy)) between the recipes are real: a convolution shares each filter
across the picture, whereas a dense layer learns a collar anew in every position. For comparison, #published.source lists #pct(published.mlp) for an MLP,
#pct(published.two_layer_convnet) for its best network of two convolutions, and #pct(published.best) for its best of all, a wide residual network.

*What is left.* Of the convolutional model's #mistakes(range(10)) mistakes, #mistakes(tops) confuse one upper-body garment or dress with another (@tab-confusion). The hardest class is #worst.name, at
#pct(worst.recall), taken for #worst.rival #worst.times times. These classes differ in details, such as buttons, that barely survive at this resolution, and some of the
most confident mistakes (@fig-mistakes) look like doubtful labels.

#figure(
  {
    let most = calc.max(..convnet.confusion.flatten())
    let cell(n) = table.cell(fill: rgb("#0072B2").lighten(100% - 55% * calc.sqrt(n / most)), if n > 0 { str(n) })
    table(
      columns: (auto, ..(10.5mm,) * names.len()), stroke: none, inset: 2.2pt,
      align: (x, _) => horizon + if x == 0 { right } else { center },
      [], ..range(names.len()).map(str),
      ..convnet.confusion.enumerate().map(((i, row)) => ([#names.at(i) (#i)], ..row.map(cell))).flatten(),
    )
  },
  caption: [The convolutional model on the test set: true classes in rows, predicted classes in columns.],
) <tab-confusion>

#figure(image("results/figures/convnet_mistakes.png", width: 100%), caption: [The convolutional model's answer, its confidence, and the label.]) <fig-mistakes>

= Conclusion

Tune the learning rate first, and again whenever the batch size or the activation changes: at a fixed rate, both seem to matter far more than they do. Then prefer width to depth, and stop
when the validation loss turns. Our comparisons hold for #best(rate).epochs epochs of plain gradient descent, which favours settings that learn quickly, and each winner is the best of several on one
validation set, so it is a little flattered.

#heading(numbering: none)[References]
#enum(numbering: "[1]", ..works.values())

// Your report, in Typst (https://typst.app/docs). This file is yours: `backprop report` never changes it.
//
// Replace each #ask[...] with your own words, then run `backprop report` again to build report.pdf.
// Write plain text, with a blank line between paragraphs. *This* is bold, and $w - epsilon g$ is maths.
// To use one of # $ @ * _ < ~ as itself, put a backslash before it.
//
// A number that you quote as below is refreshed whenever you run the experiments again:
//   #val(best(rate))                               the validation accuracy of an experiment's best setting
//   #val(pick(batch, batch_size: 50))              that of one value, at its best learning rate
//   #train(pick(rate, learning_rate: 0.01))        a training accuracy
//   #gap(best(phi), pick(phi, activation: "relu")) a difference, in points
#import "report-data/results.typ": *
#show: paper.with("How five settings affect accuracy on Fashion-MNIST")

#let (time, rate, batch, shape, phi, combined, final) = (
  "training_time", "learning_rate", "batch_size", "topology", "activation", "combined", "final",
).map(name => json("report-data/" + name + ".json"))
#let five = (time, rate, batch, shape, phi)
#let figures(left, right, caption) = side-by-side(
  image("report-data/" + left + ".png"), image("report-data/" + right + ".png"), caption,
)

#ask[Put your name here. Then, in two sentences: which setting mattered most, and what was your best test accuracy?]

= Method

The baseline network has hidden layers of #best(rate).hidden ReLUs and a softmax output. It minimises cross-entropy by
stochastic gradient descent, in batches of #best(rate).batch_size, for #span(five.slice(1).map(e => best(e).epochs)) epochs.
#if final.marks == none [It was trained by the engine of the backprop-softmax package.] else [It was trained by the
class that is handed in, with the experiments run by the backprop-softmax package.]
Each experiment changes one setting. The best learning rate shifts with the batch size, the shape and the activation,
so each value of those is shown at the best of the few rates that it was given.

The experiments trained on #span(five.map(e => e.rows.training)) of the training images, and were scored on
#span(five.map(e => e.rows.validation)) others, the validation images. Every choice was made on those. The
#count(final.scored_on) test images were scored once, at the end. Each setting ran from #span(five.map(e => e.seeds))
#if five.all(e => e.seeds == 1) [seed, which sets] else [seeds, which set] the starting weights and the shuffles:
#count((..five, combined).map(e => e.runs).sum()) runs in all. Accuracies are means over the seeds. With three seeds or more,
± gives a 95% Student interval.

#let most = final.at("full_marks", default: 15)
#if final.marks not in (none, most) { ask[This class got #final.marks of #most. Mend it, and run the experiments again.] }

= Training time

#let long = pick(time, hidden: best(rate).hidden)

At rate #long.learning_rate, the baseline scores #val(after(long, 1)) after one epoch and #val(long) after #long.epochs, when its
training accuracy is #train(long) (@fig-time).

#figures("training_time", "training_time_loss")[Accuracy and loss after each epoch.] <fig-time>

#ask[Where does the gain from another epoch become small? Do the training and validation curves part, and does that show first
in the loss or in the accuracy? Is this over-fitting, and how would more images change it?]

= Learning rate

The rates were #listed(tried(rate, "learning_rate")) (@fig-rate). The best is #best(rate).learning_rate, with #val(best(rate))\; the
default of 0.01 gives #val(pick(rate, learning_rate: 0.01)).

#figures("learning_rate", "learning_rate_curves")[Final accuracy by learning rate, and the curves of some rates.] <fig-rate>

#ask[Use the curves to say how too low a rate and too high a rate each fail. Which would more
epochs cure? What does one very large step do to a ReLU?]

= Batch size

#let sizes = tried(batch, "batch_size")
#let at-batch(size, ..rate) = pick(batch, batch_size: size, ..rate)

The sizes were #listed(sizes) (@fig-batch). At rate 0.01, the smallest gives #val(at-batch(sizes.first(), learning_rate: 0.01)) and the
largest #val(at-batch(sizes.last(), learning_rate: 0.01)). At their best rates, they give #val(at-batch(sizes.first())) and
#val(at-batch(sizes.last())).

#figures("batch_size", "batch_size_by_rate")[Accuracy by batch size, and every pair of size and rate that was tried.] <fig-batch>

#ask[How many steps does each size take in an epoch? How much of the gap at rate 0.01 does that explain, and how much is left once
the rate is tuned? Which way does the best rate move as batches grow, and why?]

= Topology

The hidden layers were #listed(tried(shape, "hidden")) (@fig-shape). The best is #best(shape).hidden, with #val(best(shape))\; the
baseline gives #val(pick(shape, hidden: best(rate).hidden)).

#figures("topology_width", "topology_depth")[Accuracy by width and by depth.] <fig-shape>

#ask[Which helps more, width or depth, and is the difference larger than that between seeds? The deepest network's training accuracy
is #train(pick(shape, hidden: tried(shape, "hidden").last())): is it over-fitting, or hard to train? Count the weights of two shapes.]

= Activation

Each at its best rate, the activations give: #tried(phi, "activation").map(name => {
  let setting = pick(phi, activation: name)
  [#name.replace("_", " ") #val(setting) (rate #setting.learning_rate)]
}).join(", ") (@fig-phi).

#figures("activation", "activation_by_rate")[Accuracy by activation, and every pair of activation and rate that was tried.] <fig-phi>

#ask[What is the sigmoid's steepest slope, and what does that do to $delta$ in each hidden layer? How does it explain the rate that the
sigmoid needs? What would you have concluded from one rate for all?]

= The best accuracy

@tab-summary sums up the five experiments. Their winners were then tried together, with the rate tuned again, beside the best shape
alone. The best of these has hidden layers of #final.hidden, #final.activation.replace("_", " "), batches of #final.batch_size and rate
#final.learning_rate, and a validation accuracy of #val(best(combined)). Trained for #several(final.epochs, "epoch") on all
#count(final.trained_on) training images, it scores *#pct(final.accuracy, digits: 2)* on the test set, with a standard error of
#sampling(final.accuracy, final.scored_on) points.

#figure(summary(..five), caption: [Validation accuracy in each experiment, leaving out settings that diverged. The last three rows are at each value's best rate.]) <tab-summary>

#let worst = hardest(final)

The hardest class is #worst.name, with #pct(worst.recall) right; it is taken for #worst.rival #several(worst.times, "time") (@fig-mistakes).

#figure(image("report-data/mistakes.png", width: 95%), caption: [Mistakes of the final network on the test set.]) <fig-mistakes>

#ask[Did the gains of the separate experiments add up? Look at the mistakes: would you have got them right, and what do the
confused classes share?]

= Conclusion

#ask[Rank the five settings by how much they matter, and say which you would tune first. Which of your findings might change with more
images, epochs or seeds? What would you try next?]

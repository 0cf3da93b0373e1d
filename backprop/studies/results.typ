// Turns the records that `backprop experiments` saves into text, tables and figures for a report.
// `backprop report` copies this file afresh each time, so make your changes in report.typ.
//
// An experiment has `rows`, `seeds` and `settings`, the best first. A setting has its values (`hidden`,
// `activation`, `learning_rate`, `batch_size`, `epochs`) and, seed by seed, its scores (`val_accuracy`,
// `accuracy`, `val_loss`).

// The page, in 11pt on the assignment's paper.
#let paper(title, assignment: none, body) = {
  let assignment = if assignment == none { json("assignment.json") } else { assignment }
  set document(title: title, date: none)
  set page(paper: if assignment.paper == "letter" { "us-letter" } else { "a4" }, margin: (x: 22mm, y: 20mm), numbering: "1")
  set text(size: 11pt, lang: "en", region: "gb")
  set par(justify: true, leading: 0.55em, spacing: 0.9em)
  set heading(numbering: "1")
  show heading: set text(size: 12pt)
  show heading: set block(above: 1.1em, below: 0.65em)
  set figure(gap: 0.5em)
  show figure: set block(above: 1em, below: 1em)
  align(center)[#text(size: 16pt, weight: "bold", title) \ #assignment.title, task 6]
  // In Typst a tilde is a space that does not break. Before a number, people mean "about".
  show regex("[ (]\u{a0}\\d"): it => it.text.replace("\u{a0}", "~")
  body
}

// A question in place of your own words. `backprop submit` looks for the label.
#let ask(question) = block(fill: rgb("#FFF3CD"), inset: 5pt, width: 100%)[#box[*TO ANSWER:*] #question]

// Numbers

#let fixed(x, digits: 1) = {
  let parts = str(calc.round(x, digits: digits) + 0.0).split(".")
  let decimals = parts.at(1, default: "")
  parts.at(0) + if digits > 0 { "." + decimals + "0" * (digits - decimals.len()) }
}
#let pct(share, digits: 1) = fixed(100 * share, digits: digits) + "%"
#let count(n) = str(n).rev().clusters().chunks(3).map(c => c.join()).join(",").rev()
#let several(n, noun) = count(n) + " " + noun + if n != 1 { "s" }
#let listed(values) = values.map(str).join(", ", last: " and ")
#let span(values) = listed((calc.min(..values), calc.max(..values)).dedup().map(count)).replace(" and ", " to ")
#let mean(values) = values.sum() / values.len()

// Half the width of Student's 95% interval. Fewer than three seeds give none that is of any use.
#let margin(values) = if values.len() >= 3 {
  let (n, centre) = (values.len(), mean(values))
  let t = (4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262).at(calc.min(n, 10) - 3)
  t * calc.sqrt(values.map(x => calc.pow(x - centre, 2)).sum() / (n - 1) / n)
}
#let points(shares) = box(
  fixed(100 * mean(shares)) + if shares.len() >= 3 { " ± " + fixed(100 * margin(shares)) },
)

// The standard error, in points, of an accuracy measured on n images.
#let sampling(accuracy, n) = fixed(100 * calc.sqrt(accuracy * (1 - accuracy) / n))

// Settings

#let best(experiment) = experiment.settings.first()

// The best setting with these values: pick(batch, batch_size: 50) is that size at its best rate.
#let pick(experiment, ..values) = {
  let found = experiment.settings.find(s => values.named().pairs().all(((k, v)) => s.at(k) == v))
  assert(found != none, message: "these results have no setting with " + repr(values.named()))
  found
}

// The values of one setting that were tried, in order.
#let tried(experiment, name) = experiment.settings.map(s => s.at(name)).dedup().sorted(key: value => {
  if name != "hidden" { value } else if value == "none" { (0, 0) } else {
    (value.split("-").len(), int(value.split("-").first()))
  }
})

// The epochs after which a setting of the experiment on training time was scored.
#let stops(setting) = if setting.at("stops", default: ()) == () { range(1, setting.epochs + 1) } else { setting.stops }
// That setting as it was after fewer epochs, or at the last score before then.
#let after(setting, epochs) = if setting.diverged > 0 { (..setting, epochs: epochs) } else {
  let i = stops(setting).filter(n => n <= epochs).len() - 1
  (..setting, epochs: stops(setting).at(i), ..setting.curves.pairs().map(((k, v)) => (k, v.at(i))).to-dict())
}
// The same, at the epoch with the lowest validation loss.
#let lowest-loss(setting) = after(
  setting,
  stops(setting).sorted(key: n => mean(after(setting, n).val_loss)).first(),
)

// A setting's validation accuracy, with its interval; and its training accuracy.
#let val(setting) = if setting.diverged > 0 [no score (diverged)] else { box[#points(setting.val_accuracy)%] }
#let train(setting) = if setting.diverged > 0 [no score (diverged)] else { pct(mean(setting.accuracy)) }

// a's validation accuracy minus b's, seed by seed; and the same in words.
#let gaps(a, b) = a.val_accuracy.zip(b.val_accuracy).map(((x, y)) => x - y)
#let gap(a, b) = if a.diverged + b.diverged > 0 [an unknown amount (one diverged)] else {
  let each = gaps(a, b)
  [#points(each) points#if each.len() >= 3 and calc.abs(mean(each)) <= margin(each) [ (within the noise)]]
}

// Tables and figures

#let ruled(header, rows, left-columns: 1) = table(
  columns: rows.first().flatten().len(), stroke: none, inset: (x: 5pt, y: 2.6pt),
  align: (x, _) => if x < left-columns { left } else { right },
  table.hline(), ..header, table.hline(stroke: 0.5pt), ..rows.flatten(), table.hline(),
)

#let side-by-side(left, right, caption) = figure(
  {
    set image(height: 51mm, width: 80mm, fit: "contain")
    grid(columns: 2, gutter: 6mm, left, right)
  },
  caption: caption,
)

// For each experiment: the coursework's value, the best one, and the worst.
#let summary(time, rate, batch, shape, phi) = {
  let short(value) = {
    let layers = str(value).split("-")
    if layers.len() > 3 [#layers.len() × #layers.first()] else { str(value) }
  }
  let row(label, experiment, name, usual) = {
    let tuned = tried(experiment, name).map(value => pick(experiment, ..((name): value)))
    let worst = tuned.filter(s => s.diverged == 0).sorted(key: s => mean(s.val_accuracy)).at(0, default: best(experiment))
    (label, ..(pick(experiment, ..((name): usual)), best(experiment), worst).map(s => (short(s.at(name)), val(s))))
  }
  let long = pick(time, hidden: best(rate).hidden)
  let usual = best(rate).epochs
  let by-epochs = (settings: stops(long).map(n => after(long, n)).sorted(key: s => -s.val_accuracy.sum(default: 0)))
  ruled(
    ([Experiment], ..([Baseline], [Best], [Worst]).map(table.cell.with(colspan: 2, align: center))),
    (
      row([Epochs], by-epochs, "epochs", calc.min(usual, long.epochs)),
      row([Learning rate], rate, "learning_rate", 0.01),
      row([Batch size], batch, "batch_size", 50),
      row([Hidden layers], shape, "hidden", best(rate).hidden),
      row([Activation], phi, "activation", "relu"),
    ),
  )
}

// A result on the test set has `accuracy`, `class_names` and `confusion`, whose rows are the true classes.

#let recall(result, i) = result.confusion.at(i).at(i) / calc.max(result.confusion.at(i).sum(), 1)

// The class with the lowest recall, and the one that it is most often taken for.
#let hardest(result) = {
  let classes = range(result.class_names.len())
  let i = classes.sorted(key: i => recall(result, i)).first()
  let j = classes.filter(j => j != i).sorted(key: j => result.confusion.at(i).at(j)).last()
  (
    name: result.class_names.at(i), recall: recall(result, i),
    rival: result.class_names.at(j), times: result.confusion.at(i).at(j),
  )
}

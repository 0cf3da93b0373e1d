// Reads the saved results, and turns them into text for report.typ.

#let fixed(x, digits: 1) = {
  let parts = str(calc.round(x, digits: digits)).split(".")
  let decimals = parts.at(1, default: "")
  parts.at(0) + "." + decimals + "0" * (digits - decimals.len())
}
#let pct(share, digits: 1) = fixed(100 * share, digits: digits) + "%"
#let count(n) = str(n).rev().clusters().chunks(3).map(c => c.join()).join(",").rev()

#let experiment(name) = (
  ..json("results/" + name + "/summary.json"),
  runs: csv("results/" + name + "/results.csv", row-type: dictionary),
)
#let tuned(name) = json("results/" + name + "/tuned.json")

// The first of `settings` with these values. A summary lists the best first.
#let pick(settings, ..values) = settings.find(s => values.named().pairs().all(((k, v)) => s.at(k) == v))

#let interval(e) = box[#fixed(100 * e.mean) ± #fixed(100 * e.margin)%]
#let val(setting) = interval(setting.val_accuracy)
#let test(e) = interval(e.test.accuracy)

// One setting's validation accuracy, seed by seed.
#let by-seed(e, setting) = {
  let same(text, value) = if type(value) == str { text == value } else { float(text) == value }
  let runs = e.runs.filter(run => e.varied.all(name => same(run.at(name), setting.at(name))))
  runs.sorted(key: run => int(run.seed)).map(run => float(run.val_accuracy))
}

// a minus b, paired by seed, with Student's 95% interval, and a remark if that interval includes zero.
#let gap(e, a, b) = {
  let gaps = by-seed(e, a).zip(by-seed(e, b)).map(((x, y)) => 100 * (x - y))
  let n = gaps.len()
  let mean = gaps.sum() / n
  let t = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262).at(calc.min(n - 2, 8))
  let margin = t * calc.sqrt(gaps.map(g => calc.pow(g - mean, 2)).sum() / (n - 1) / n)
  [#box[#fixed(mean) ± #fixed(margin)] points#if calc.abs(mean) <= margin [ (within the noise)]]
}

// The standard error, in points, of an accuracy measured on n images.
#let sampling(accuracy, n) = fixed(100 * calc.sqrt(accuracy * (1 - accuracy) / n))

#let figures(left, right, caption) = figure(
  grid(columns: 2, gutter: 6mm, ..(left, right).map(name => image("figures/" + name + ".png", width: 76mm))),
  caption: caption,
)

#let confusion(result) = {
  let names = result.class_names
  let most = calc.max(..result.confusion.flatten())
  let cell(n) = table.cell(
    fill: rgb("#0072B2").lighten(100% - 55% * calc.sqrt(n / most)),
    if n > 0 { str(n) },
  )
  table(
    columns: (auto, ..(10.5mm,) * names.len()),
    align: (x, y) => if x == 0 { right + horizon } else { center + horizon },
    stroke: none,
    inset: 2.6pt,
    [], ..range(names.len()).map(str),
    ..result.confusion.enumerate().map(((i, row)) => ([#names.at(i) (#i)], ..row.map(cell))).flatten(),
  )
}

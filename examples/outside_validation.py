"""This validates a timm network beside both starters, by subgroup, and asks what you make of each model's errors.

python outside_validation.py SCANS TABLE COLUMN WEIGHTS OUT READER
"""

import sys
from pathlib import Path

import octreview

scans, table, column, weights, out, reader = sys.argv[1:]
imported = octreview.import_model(weights, Path(out, "imported"))
folder = octreview.open(scans, labels=table)
evaluation = octreview.evaluate(folder, ["moe", "cascade", imported], mapping={"AMD": ["CNV", "DRUSEN"]}, by=column)
print(evaluation)

for model in evaluation.models:
    for error in evaluation.errors(model)[:8]:
        if not error.judgement:  # one judgement holds for every model that errs alike
            print(f"{error.path} is labelled {error.label}, and {model} calls it {error.call}.")
            answer = input("model wrong, label wrong, both present, ambiguous or poor quality; then any note: ")
            judgement, _, note = answer.partition(";")
            error.judge(judgement, reader=reader, note=note)

for model in evaluation.models:
    evaluation.error_report(Path(out, f"errors of {model}.pdf"), model, notes=True)
evaluation.report(Path(out, "validation.pdf"))
evaluation.corrected_labels(Path(out, "corrected labels.csv"))

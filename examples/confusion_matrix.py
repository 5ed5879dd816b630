"""This goes from a labelled folder to a confusion matrix: python confusion_matrix.py SCANS [MODEL]"""

import sys

import octreview

folder = octreview.open(sys.argv[1])
model = octreview.load_model(sys.argv[2] if len(sys.argv) > 2 else "moe")
print(f"{len(folder.scans)} scans of {len(folder.patients)} patients")

for result in octreview.classify(folder.scans[:3], model):
    print(result.path, result.status, result.call, result.probabilities)

evaluation = octreview.evaluate(folder, model)
print(evaluation.confusion())
print("Balanced accuracy:", evaluation.value("balanced_accuracy"))
print("Left out:", evaluation.left_out)

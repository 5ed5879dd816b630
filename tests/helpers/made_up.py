"""Results that no model gave."""

import numpy as np

from octreview.inference.answers import answer_type, prediction_of


def made_up_prediction(card, probabilities, routes=(1, 0, 0, 0), embedding=0, familiarity=9):
    answer = np.zeros(1, answer_type(card))
    answer["probabilities"], answer["routes"], answer["embedding"] = probabilities, routes, embedding
    answer["familiarity"] = familiarity
    return prediction_of(answer[0], card)

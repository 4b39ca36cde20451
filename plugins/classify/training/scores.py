"""How well probabilities match labels."""

import numpy as np
from sklearn.metrics import roc_auc_score

_LEAST_PROBABILITY = 1e-12


def auc(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """The unweighted mean of each class against the rest, over the classes that occur."""
    scores = [
        roc_auc_score(labels == label, probabilities[:, label]) for label in np.unique(labels)
    ]
    return float(np.mean(scores))


def balanced_loss(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """Cross-entropy with every class weighing the same, as in the training batches."""
    losses = -np.log(probabilities[np.arange(len(labels)), labels].clip(_LEAST_PROBABILITY))
    return float(np.mean([losses[labels == label].mean() for label in np.unique(labels)]))

"""Sparse text beside logistic regression: TF-IDF of words and of pairs of words.

The file is a CSV whose first column is the text, and whose last is the label.
"""

import time

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from .tables import ours


def run(options):
    table = pd.read_csv(options.text).dropna()
    texts, tested, y, y_test = train_test_split(table.iloc[:, 0], table.iloc[:, -1], random_state=0)
    vectorizer = TfidfVectorizer(ngram_range=(1, 2))
    X, X_test = vectorizer.fit_transform(texts), vectorizer.transform(tested)
    models = {f"logistic regression, {a=}": LogisticRegression(alpha=a) for a in (1, 0.1, 0.01)}
    models |= {effort: ours(True, effort=effort) for effort in ("fast", "normal")}
    rows = []
    for name, model in models.items():
        start = time.perf_counter()
        model.fit(X, y)
        row = {"model": name, "seconds": time.perf_counter() - start}
        row["accuracy"] = f"{model.score(X_test, y_test):.4f}"
        rows.append(row | {"log loss": log_loss(y_test, model.predict_proba(X_test))})
    yield f"Text: {X.shape[0]:,} rows of {X.shape[1]:,} columns", rows

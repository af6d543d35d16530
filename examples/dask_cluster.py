"""Runs a search and a partitioned prediction on a Dask cluster.

It needs `pip install "dask[dataframe,distributed]"`. The cluster here is two processes on this
machine; for a real one, give `Client` its scheduler's address, and install annc on the workers.
"""

import dask.dataframe as dd
import joblib
import pandas as pd
from dask.distributed import Client, LocalCluster
from sklearn.datasets import make_friedman1
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV

import annc


def predict_partition(partition, model):
    return pd.Series(model.predict(partition), partition.index, name="predicted")


def main():
    X, y = make_friedman1(100_000, noise=0.5, random_state=0)
    table = pd.DataFrame(X).add_prefix("x")
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster):
        grid = {"hidden_layer_sizes": [(32,), (64, 64)], "dropout": [0, 0.1]}
        search = GridSearchCV(annc.MLPRegressor(random_state=0), grid, cv=3, n_jobs=-1)
        with joblib.parallel_config(backend="dask"):
            search.fit(table[:2000], y[:2000])
        print("best:", search.best_params_)

        partitions = dd.from_pandas(table[2000:], npartitions=8)
        model = search.best_estimator_
        predicted = partitions.map_partitions(predict_partition, model, meta=("predicted", float))
        print(f"R squared on the other rows: {r2_score(y[2000:], predicted.compute()):.3f}")


if __name__ == "__main__":
    main()

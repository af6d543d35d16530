"""Trains a network to read scikit-learn's 8 x 8 handwritten digits."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import annc

X_train, X_test, y_train, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)

net = annc.Network([64, 128, 10], hidden="relu", output="softmax", seed=0)
trainer = annc.Trainer(net, annc.Adam(0.01), schedule=annc.CosineRate(50), dropout=0.2, seed=0)
result = trainer.fit(X_train, y_train, epochs=50)

accuracy = (net.predict(X_test).argmax(axis=1) == y_test).mean()
print(f"Trained on {len(X_train)} digits for {result.epochs} epochs in {result.seconds:.2f} s")
print(f"Instruction set: {annc.build_info()['simd']}")
print(f"Accuracy on {len(X_test)} others: {accuracy:.1%}")

"""scikit-learn's estimator protocol, without importing scikit-learn."""

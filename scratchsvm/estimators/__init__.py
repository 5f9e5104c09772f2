"""scikit-learn's five kernel SVM classes, as thin layers over `solve` and `Model`."""

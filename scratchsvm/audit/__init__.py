"""Judge anyone's SVM: a verdict, its proof, and the cause (docs/verdicts.md)."""

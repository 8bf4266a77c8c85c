# Classifier: linear SVM, one class against the rest.
_target_: pumpdiag.models.LinearSVM
_name_: SVM
C: 0.9

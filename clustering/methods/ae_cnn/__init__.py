"""Features from an autoencoder's kernels, classified by an SVM (Liu, Wang and Xu, 2017).

Read `estimator.py` first: it lists the steps, and `training.py` implements them. `networks.py` has
the sparse autoencoder (section 1) and the CNN (section 2), `losses.py` eq. 1 to 4,
`sparsity_filter.py` eq. 7, and `svm.py` the classifier (section 3.3).
"""

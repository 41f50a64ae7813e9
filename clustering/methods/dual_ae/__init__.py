"""Deep spectral clustering with a dual autoencoder (Yang, Deng, Zheng, Yan and Liu, CVPR 2019).

Read `estimator.py` first: its `_fit` lists the steps, and `training.py` implements them.
`networks.py` has the architecture (table 2), `losses.py` the individual equations, and
`objective.py` their weighted sums (eq. 13, 20).
"""

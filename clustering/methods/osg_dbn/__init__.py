"""A deep belief network with overlapping sparse groups (Tian, Chen, Fu and Xu, 2018).

Read `estimator.py` first: it lists the steps, and `training.py` implements them (algorithm 1).
`rbm.py` has one layer and its gradients (eq. 14 to 16), `groups.py` the overlapping groups
(section 3.1), `losses.py` the penalties (eq. 8 to 13), and `networks.py` the stacked layers.
"""

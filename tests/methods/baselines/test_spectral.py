"""The spectral clustering baseline."""

from clustering import KMeans, Spectral, load, score


def test_spectral_separates_rings_that_kmeans_cannot():
    rings = load("rings")
    assert score(rings.labels, KMeans(3).fit_predict(rings))["acc"] < 0.5
    assert score(rings.labels, Spectral(3).fit_predict(rings))["acc"] == 1

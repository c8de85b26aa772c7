import numpy as np
from sklearn.svm import SVC

from sceneparse.holistic.svm import PolynomialSvm, RbfSvm, _polynomial_map


def test_the_feature_map_is_the_quadratic_kernel():
    x = np.random.default_rng(0).normal(size=(6, 4))
    np.testing.assert_allclose(_polynomial_map(x) @ _polynomial_map(x).T, (1 + x @ x.T) ** 2)


def test_the_polynomial_machine_learns_a_product_and_does_not_extrapolate():
    x = np.random.default_rng(0).normal(size=(2000, 2))
    machine = PolynomialSvm.fit(x, x[:, 0] * x[:, 1] > 0)
    assert ((machine(x) > 0) == (x[:, 0] * x[:, 1] > 0)).mean() > 0.9
    assert machine(np.array([[10.0, 10]])) == machine(np.array([[1e6, 1e6]]))


def test_with_few_examples_the_first_feature_passes_through():
    x = np.random.default_rng(0).normal(size=(10, 3))
    np.testing.assert_array_equal(PolynomialSvm.fit(x, x[:, 1] > 0)(x), x[:, 0])


def test_the_rbf_machine_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    x = (random.random((60, 12)) * (random.random((60, 12)) < 0.3)).astype(np.float32)
    labels = x[:, :3].argmax(1)
    machine = RbfSvm.fit(x[:50], labels[:50], 4)
    expected = [SVC(C=4, gamma=0.5).fit(x[:50], labels[:50] == k).decision_function(x[50:]) for k in range(3)]
    margins = np.array([machine(row) for row in x[50:]])
    np.testing.assert_allclose(margins[:, :3].T, expected, atol=5e-3)
    assert (margins[:, 3] == -1).all()

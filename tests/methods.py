"""Every registered method, with settings that make it quick."""

from hybridsel.registry import methods

QUICK = {
    "boosting": {"max_iter": 10, "learning_rate": 0.3, "min_samples_leaf": 5},
    "punn": {"population_size": 30, "generations": 10},
    "anteda": {"max_iter": 20},
    "eda": {"max_iter": 20},
}


def quick_entries(role):
    return [{"name": name, **QUICK.get(name, {})} for name in methods(role)]


def quick_estimator(method):
    estimator = method.load()(**method.preset, **QUICK.get(method.name, {}))
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=0)
    return estimator

"""The list of every built-in method and its traits. Importing it imports none of the methods."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import hybridsel

if TYPE_CHECKING:
    from hybridsel.preprocessing.encoder import PlainScale, Scale
    from hybridsel.task import TaskName

Role = Literal["selector", "reducer", "network"]
_ANY_TASK: tuple["TaskName", ...] = ("classification", "regression")


@dataclass(frozen=True)
class Method:
    """A built-in method: its name in a config, its class, and the traits that the runner needs."""

    role: Role
    name: str
    class_name: str  # as __init__.pyi exports it
    summary: str
    tasks: tuple["TaskName", ...] = ("classification",)
    # For a network that follows the task: the class that takes its place for a numeric target.
    regressor_name: str | None = None
    # What `scale: auto` stands for: under the default encoding, and under a plain one.
    scale: "Scale" = "robust"
    plain_scale: "PlainScale" = "standard"
    # True for a filter: it gets unencoded columns, categories as codes, and keeps some of them.
    keeps_columns: bool = False
    # Parameter values that the name implies, for a class that has several names.
    preset: Mapping[str, Any] = field(default_factory=dict)
    # The spread of each output says how much it matters, so later stages must not standardise it.
    prescaled: bool = False
    # True if it gives at most classes - 1 features, and by default that many.
    bounded_by_classes: bool = False
    # False for a selector that looks only at the classes, so that nothing is encoded for it.
    reads_features: bool = True
    # For a selector with soft labels: the parameters with which it labels random rows instead.
    soft_control: Mapping[str, Any] | None = None

    @property
    def class_names(self) -> tuple[str, ...]:
        """The names of its classes, for all its tasks."""
        return (self.class_name, self.regressor_name) if self.regressor_name else (self.class_name,)

    def load(self, task: "TaskName" = "classification") -> Any:
        """Import the estimator class that serves this task."""
        return getattr(hybridsel, self.class_names[-1 if task == "regression" else 0])


def _selector(name: str, class_name: str, summary: str, **traits: Any) -> Method:
    return Method("selector", name, class_name, summary, **traits)


def _projection(name: str, class_name: str, summary: str, **traits: Any) -> Method:
    return Method("reducer", name, class_name, summary, **traits)


def _filter(name: str, class_name: str, summary: str, **traits: Any) -> Method:
    """Return the entry of a reducer that keeps some of the user's columns, unscaled."""
    return Method(
        "reducer",
        name,
        class_name,
        summary,
        scale="none",
        plain_scale="none",
        keeps_columns=True,
        **traits,
    )


def _birs(name: str, ranking: str, subset_score: str) -> Method:
    """Return the entry of one variant of BIRS, by its ranking and its score for subsets."""
    summary = f"BIRS: ranks by {ranking}, and keeps columns that raise the {subset_score} score"
    return _filter(name, "BIRS", summary, preset={"ranking": ranking, "subset_score": subset_score})


def _network(name: str, class_name: str, summary: str, **traits: Any) -> Method:
    return Method("network", name, class_name, summary, **traits)


def _learner(name: str, stem: str, summary: str, **traits: Any) -> Method:
    """Return the entry of a network that follows the task, as STEMClassifier or STEMRegressor."""
    traits |= {"tasks": _ANY_TASK, "regressor_name": f"{stem}Regressor"}
    return _network(name, f"{stem}Classifier", summary, **traits)


METHODS = (
    _selector("mfcnn", "MFCNN", "Modified FCNN: condenses twice, towards the class borders"),
    _selector("fcnn", "FCNN", "Fast condensed nearest neighbour"),
    _selector("cnn", "CNN", "Hart's condensed nearest neighbour"),
    _selector("rnn", "RNN", "Reduced nearest neighbour: CNN without its redundant rows"),
    _selector("enn", "ENN", "Wilson's editing: drops rows that their neighbours outvote"),
    _selector("allknn", "AllKNN", "Editing with every neighbourhood size up to k"),
    _selector("pop", "POP", "Keeps rows at a class border along some feature"),
    _selector("drop3", "DROP3", "ENN, then drops rows that their neighbours do not need"),
    _selector(
        "random",
        "RandomSelector",
        "A stratified random sample",
        tasks=_ANY_TASK,
        reads_features=False,
    ),
    _selector(
        "kmeans", "KMeansSelector", "The row nearest each k-means centre, by class", tasks=_ANY_TASK
    ),
    _selector("ccs", "CCS", "Coverage-centric selection: samples evenly across difficulty"),
    _selector(
        "case-control", "CaseControlSelector", "An equal sample from each class, with weights"
    ),
    _selector("mvs", "MVSSelector", "Samples by the size of the loss gradient, with weights"),
    _selector(
        "guided", "GuidedSelector", "Rows from which a learner learns the most", tasks=_ANY_TASK
    ),
    _selector(
        "distilled",
        "DistilledSelector",
        "Rows with soft labels: the predictions of a model trained on all rows",
        tasks=_ANY_TASK,
        soft_control={"choice": "random"},
    ),
    _projection("anteda", "AntEDA", "Linear projection found by an ant colony"),
    _projection("eda", "EDA", "Linear projection found by an evolution strategy"),
    _projection(
        "guided",
        "GuidedProjection",
        "Linear projection on the directions that an MLP is most sensitive to",
        tasks=_ANY_TASK,
        prescaled=True,
    ),
    _projection("pca", "PCA", "Principal components, by scikit-learn", tasks=_ANY_TASK),
    _projection("fda", "FDA", "Fisher's discriminants, by scikit-learn", bounded_by_classes=True),
    _filter("fcbf", "FCBF", "Fast correlation-based filter"),
    _filter("cfs", "CFS", "Correlation-based feature selection"),
    _filter("cns", "ConsistencyFilter", "Consistency-based feature selection"),
    _filter("mrmr", "MRMR", "Minimum redundancy, maximum relevance", tasks=_ANY_TASK),
    _birs("spbi-cfs", "soap", "cfs"),
    _birs("spbi-cns", "soap", "consistency"),
    _birs("cnbi-cns", "consistency", "consistency"),
    _filter(
        "rfe",
        "TreeElimination",
        "Recursive feature elimination by the split gain of boosted trees",
        tasks=_ANY_TASK,
    ),
    _filter(
        "guided-columns", "GuidedColumns", "Columns that a learner needs most", tasks=_ANY_TASK
    ),
    _learner("mlp", "MLP", "Multi-layer perceptron", scale="ramps"),
    _network("nfn", "NeuroFuzzyClassifier", "Neuro-fuzzy network of Gaussian rules"),
    _network(
        "punn", "ProductUnitClassifier", "Product-unit network, evolved by TSEA", plain_scale="none"
    ),
    _network("rbf", "RBFClassifier", "Radial basis function network"),
    _learner("knn", "KNN", "scikit-learn's 1-nearest neighbour", plain_scale="minmax"),
    _learner("boosting", "Boosting", "scikit-learn's boosted trees"),
    _learner("tree", "Tree", "scikit-learn's decision tree (not C4.5)"),
)


@dataclass(frozen=True)
class LibraryNetwork:
    """Another library's learner, which a config can name without `--allow-import`."""

    path: str  # the import path of its classifier
    summary: str
    # Parameters that write files or connect to other machines, and so do need `--allow-import`.
    restricted: tuple[str, ...] = ()

    @property
    def regressor_path(self) -> str:
        """The import path of the class that takes the classifier's place for a numeric target."""
        return self.path.replace("Classifier", "Regressor")


# By short name, which is also the name of the package to install.
LIBRARY_NETWORKS = {
    "lightgbm": LibraryNetwork(
        "lightgbm.LGBMClassifier",
        "LightGBM's boosted trees",
        ("machines", "workers", "nodes", "num_machines", "num_machine"),
    ),
    "xgboost": LibraryNetwork("xgboost.XGBClassifier", "XGBoost's boosted trees"),
    "catboost": LibraryNetwork(
        "catboost.CatBoostClassifier",
        "CatBoost's boosted trees",
        ("allow_writing_files", "train_dir", "save_snapshot", "snapshot_file", "output_borders"),
    ),
}

DEFAULT_NETWORK = "mlp"
# What `shrink` uses unless it is told otherwise.
ROW_SELECTOR = "guided"  # rows with their observed labels
SOFT_SELECTOR = "distilled"  # rows with a teacher's soft labels
RANDOM_SELECTOR = "random"  # also every pipeline's random control
COLUMN_REDUCER = "guided-columns"  # keeps some of the user's columns
PROJECTION = "guided"  # combines the columns into new ones


def names(role: Role) -> list[str]:
    """Return every name that a config can use in one role."""
    return [*methods(role), *(LIBRARY_NETWORKS if role == "network" else ())]


def methods(role: Role) -> dict[str, Method]:
    """Return the built-in methods of one role, by name."""
    return {method.name: method for method in METHODS if method.role == role}


def imported_method(role: Role, name: str) -> Method:
    """Return the entry for a class that is not registered. It has no special traits."""
    return Method(role, name, name, "", _ANY_TASK)


def network_method_of(estimator: Any) -> Method:
    """Return the entry of the built-in network that the estimator is an instance of.

    Any other estimator gets an entry with no special traits.
    """
    ours = {
        cls.__name__ for cls in type(estimator).__mro__ if cls.__module__.startswith("hybridsel.")
    }
    registered = (method for method in methods("network").values() if ours & {*method.class_names})
    return next(registered, imported_method("network", type(estimator).__name__))

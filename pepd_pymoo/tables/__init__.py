"""Read predictions and data sets from files, as people save them."""

from pepd_pymoo.tables._dataset import Dataset, read_dataset
from pepd_pymoo.tables._messages import TableError
from pepd_pymoo.tables._table import column_names
from pepd_pymoo.tables.predictions._costs import read_costs
from pepd_pymoo.tables.predictions._parsed import ParsedPredictions
from pepd_pymoo.tables.predictions._reader import Votes, read_predictions, read_votes

__all__ = [
    "Dataset",
    "ParsedPredictions",
    "TableError",
    "Votes",
    "column_names",
    "read_costs",
    "read_dataset",
    "read_predictions",
    "read_votes",
]

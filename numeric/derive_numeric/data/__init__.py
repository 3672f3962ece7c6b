"""Users' data files: JSON, .npz, CSV and TSV tables, and LIBSVM."""

from derive_numeric.data.files import read_data, read_rows
from derive_numeric.data.request import Data, DataError, Wanted

__all__ = ["Data", "DataError", "Wanted", "read_data", "read_rows"]

"""Every limit on input, in one place. Past a limit the input is refused at once, with its size."""

#: One-vs-one trains k (k - 1) / 2 models; more classes than this is nearly always a mistaken label column.
MAX_CLASSES = 500

#: A linear fit keeps some ten numbers for each feature, used or not: under a gigabyte at this width.
MAX_FEATURES = 10_000_000

#: Higher powers overflow on all but tiny inputs, and their exact values grow to megabytes.
MAX_DEGREE = 100

#: Features, targets and costs beyond this would overflow once they are squared and multiplied together.
MAX_MAGNITUDE = 1e100

#: Bytes in one input file, after decompression. Reading takes several times as much memory.
MAX_FILE_BYTES = 1_000_000_000

#: Rows times features of a table after one-hot encoding: 2 GB of doubles.
MAX_TABLE_CELLS = 250_000_000

#: Distinct values in a text column, each of which becomes a feature. More means names or free text.
MAX_CATEGORIES = 2_000

#: The QP solvers factor a dense matrix with a row for each term. Time grows with the cube of this.
MAX_QP_TERMS = 3_000

#: With a linear kernel they work on X itself, of which cvxpy and Clarabel keep several copies.
MAX_QP_ENTRIES = 10_000_000

#: The exact solver holds its coordinates and kernel values as Python objects, about 2 GB at this count.
MAX_EXACT_ENTRIES = 16_000_000

#: The digits that the exact solver can be asked for.
MAX_DIGITS = 100_000

#: Columns in a table; gene-expression tables have some 60,000. Wider data belongs in LIBSVM's format.
MAX_TABLE_COLUMNS = 200_000

#: The interior-point solver factors a matrix with a row for each feature at every step: 200 MB at this size.
MAX_INTERIOR_FEATURES = 5_000

#: Standard output of a conformance subject for one case. The longest honest reply is under a tenth of this.
MAX_REPLY_BYTES = 2_000_000

#: Numbers in a saved model. At some 20 bytes each, more would pass MAX_FILE_BYTES and not load again.
MAX_SAVED_NUMBERS = 30_000_000

#: Values of C times values of gamma times folds in one search. More is a slip, and would run for days.
MAX_TUNING_FITS = 100_000

#: A worked solution is read by a person, and found in exact arithmetic: rows in all, and classes.
MAX_EXPLAINED_ROWS, MAX_EXPLAINED_CLASSES = 500, 10

#: The steps of a solver that a worked solution lists.
MAX_EXPLAINED_STEPS = 1_000

#: The steps in a trace to be checked; each costs two columns of the kernel matrix.
MAX_TRACE_STEPS = 1_000_000

#: scikit-learn is given the whole matrix of a kernel that it lacks: 800 MB at this many rows.
MAX_PEER_MATRIX_ROWS = 10_000

"""Reading and writing files: tables, LIBSVM data and models, and our own JSON."""

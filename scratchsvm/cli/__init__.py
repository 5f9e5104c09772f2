"""The command line. Modules here import NumPy and the rest inside their functions, so --help is quick."""

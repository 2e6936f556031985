"""Running a task on many items in other processes: on this machine, or on a Dask cluster.

Most commands import this package, so what only workers need is imported on use.
"""

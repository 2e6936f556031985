"""`stopwatch.py REPORT COMMAND...` runs the command, and writes its wall time, CPU time and peak.

It is a process of its own because a child's peak memory starts from that of its parent.
"""

import ctypes
import os
import sys
import time

PR_SET_CHILD_SUBREAPER = 36

report, *command = sys.argv[1:]
if sys.platform == "linux":  # adopt the workers that outlive the command, so that they count too
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
wall = time.perf_counter() - start

usages = [usage]
try:
    while True:
        usages.append(os.wait4(-1, 0)[2])
except ChildProcessError:
    cpu = sum(each.ru_utime + each.ru_stime for each in usages)
    peak = max(each.ru_maxrss for each in usages) * (1 if sys.platform == "darwin" else 1024)
with open(report, "w") as file:
    print(wall, cpu, peak, file=file)
sys.exit(os.waitstatus_to_exitcode(status))

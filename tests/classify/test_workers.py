import subprocess
import sys

import psutil

from support import wait_until

PROGRAM = """
import os, time, stainqc
pool = stainqc.process_pool(1, time.sleep, 0)
print(pool.submit(os.getpid).result(), flush=True)
time.sleep(600)
"""


def test_a_pools_child_ends_when_its_parent_is_killed():
    with subprocess.Popen([sys.executable, "-c", PROGRAM], stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()

    def ended():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(ended, 30)

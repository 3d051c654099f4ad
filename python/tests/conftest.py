import os

import pytest

os.environ["GLOO_SOCKET_IFNAME"] = "lo"
os.environ["OMP_NUM_THREADS"] = "1"  # OpenMP's threads do not survive a fork
pytest.register_assert_rewrite("ranks")

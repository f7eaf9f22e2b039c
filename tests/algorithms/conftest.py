import signal

import pytest


@pytest.fixture
def _ctrl_c_works():
    """A runner may have started us with the signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)

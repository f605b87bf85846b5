"""R sessions that last as long as the process, so that many small uses start R once."""

import os
from functools import cache

from twinsim.r.environment import RSpec
from twinsim.r.session import RSession


def shared_session(purpose: str, spec: RSpec) -> RSession:
    """A forked process gets one of its own."""
    return _session(os.getpid(), purpose, spec)


@cache
def _session(process: int, purpose: str, spec: RSpec) -> RSession:
    return RSession(spec)

"""A conversation with R: load users' files, and call the functions of `rsrc/bridge`."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

from twinsim.errors import CodeError, InputError, TwinsimError
from twinsim.files import read_code
from twinsim.r.environment import FROM_CRAN, RSpec
from twinsim.r.process import RProcess


class RCrash(CodeError):
    """R quit, crashed or ran out of time. The session's next call starts a new R."""


class RTimeout(RCrash):
    """R ran out of time."""


class _LoadedFile(NamedTuple):
    """All that a new worker needs to load a file again."""

    text: str
    seed: int | None
    timeout: float | None
    loader: str  # the function of `rsrc/bridge` that loads it
    options: dict[str, Any]  # for that function


class RSession:
    """One R worker, started on first need. Values cross as `twinsim.r.codec` describes.

    `warnings` holds the first distinct R warnings of the latest call, each with its R call.
    """

    def __init__(self, spec: RSpec = RSpec()) -> None:  # noqa: B008 (frozen)
        self.spec = spec
        self.warnings: list[str] = []
        self.on_wait: Callable[[RProcess], object] | None = None  # called often while R works
        # Each is told the kind and the subject of all that R reads; see rsrc/bridge/reads.R.
        self.on_read: list[Callable[[str, str], object]] = []
        self.guarded: list[str] = []  # the globals whose look-ups R is to report
        self._worker: RProcess | None = None
        self._versions: dict[str, str] = {}  # Empty until the current worker has answered.
        self._loaded: dict[Path, _LoadedFile] = {}
        self._lock = threading.RLock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self) -> Self:
        """Let R boot in the background. This blocks only if R must first be installed."""
        with self._lock:
            self._worker = self._worker or RProcess(self.spec)
        return self

    @property
    def running(self) -> bool:
        return self._worker is not None

    def close(self) -> None:
        if self._worker:
            self._worker.stop()
        self._worker = None
        self._versions = {}

    def load(
        self,
        path: Path | str,
        timeout: float | None = None,
        seed: int | None = None,
        loader: str = "load_script",
        options: dict[str, Any] | None = None,
    ) -> dict[str, dict[str, bool]]:
        """Run a file in an empty global environment, which `script(path)` brings back in R.

        Returns the functions that it defines: for each, whether each argument has a default.
        A `seed` is for what its top level draws, and holds for later loads of the file too.
        So do the `options`, such as the working `folder`.
        """
        text = read_code(Path(path))
        path = Path(path).resolve()
        with self._lock:
            earlier = self._loaded.pop(path, None)
            if earlier and seed is None:
                seed = earlier.seed
            if earlier and options is None:
                loader, options = earlier.loader, earlier.options
            options = options or {}
            answer = self.call(loader, path, text, seed, options, timeout=timeout)
            self._loaded[path] = _LoadedFile(text, seed, timeout, loader, options)
        return answer

    @contextmanager
    def loaded(
        self, path: Path, timeout: float | None = None
    ) -> Iterator[dict[str, dict[str, bool]]]:
        """Load a file for the length of the block, after which a new worker need not load it."""
        key = path.resolve()
        wanted_later = key in self._loaded
        try:
            yield self.load(path, timeout)
        finally:
            if not wanted_later:
                self._loaded.pop(key, None)

    def call(self, name: str, /, *args: Any, timeout: float | None = None, **kwargs: Any) -> Any:
        """Call a function of `rsrc/bridge`, giving it at most `timeout` seconds."""
        with self._lock:
            self._get_ready()
            return self._ask(name, args, kwargs, timeout)

    def versions(self) -> dict[str, str]:
        """Return the versions of R, rpy2 and the packages that the spec names."""
        with self._lock:
            self._get_ready()
            return dict(self._versions)

    def _get_ready(self) -> None:
        """Make sure that a worker is running, and has loaded all that the last one had."""
        if self._versions:
            return
        self.start()
        try:
            versions = self._ask_versions()
            for path, file in self._loaded.items():
                self._ask(file.loader, (path, file.text, file.seed, file.options), {}, file.timeout)
        except BaseException:
            self.close()
            raise
        self._versions = versions

    def _ask_versions(self) -> dict[str, str]:
        """Make the first request of a new worker, which shows whether R and its packages work."""
        own = self.spec.python
        try:
            versions = self._ask(
                "versions", (*self.spec.names, *self.spec.optional), {}, timeout=300
            )
        except RCrash as crash:
            if own:
                raise InputError(
                    f"{own} could not start R. It needs rpy2, and R on PATH or in R_HOME.\n{crash}"
                ) from None
            raise TwinsimError(
                f"R could not start. To install it anew, delete twinsim's cache folder.\n{crash}"
            ) from None
        if missing := [name for name in self.spec.names if versions[name] is None]:
            mend = (
                f"twinsim installs nothing into the R of {own}: use install.packages() there."
                if own
                else "Letter case matters: write the name as in library()."
            )
            raise InputError(f"R has no package `{missing[0]}`. {mend}")
        versions = {name: version for name, version in versions.items() if version}
        if not own and len(versions) > 2:  # R and rpy2 are always there.
            for name, version in (self._ask("cran_versions", (), {}, timeout=300) or {}).items():
                versions.pop(name, None)
                versions[name + FROM_CRAN] = version
        for package in self.spec.local:  # Its sources can change while its version does not.
            versions[package.name] = f"{versions[package.name]}+{package.state[:12]}"
        return versions

    def _ask(
        self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], timeout: float | None
    ) -> Any:
        from twinsim.r import codec  # Not at the top: R can boot while NumPy is imported.

        worker = self._worker
        assert worker
        request = codec.encode([name, args, kwargs, self.guarded])
        try:
            answer = worker.exchange(request, timeout, self.on_wait)
        except BaseException as error:
            # R is ended after Ctrl-C too, since its reply would answer the next request.
            try:
                raise _explained(error, worker, timeout) from None
            finally:
                self.close()
        value, failure, self.warnings, reads = codec.decode(answer)
        if self.on_wait:
            self.on_wait(worker)
        worker.forget_printed()
        for read in reads:
            for listener in self.on_read:
                listener(*read.split(" ", 1))
        if failure is not None:
            raise CodeError(failure)
        return value


def _explained(error: BaseException, worker: RProcess, timeout: float | None) -> BaseException:
    kind: type[RCrash]
    if isinstance(error, TimeoutError):
        kind, what = RTimeout, f"R was stopped at the time limit of {timeout:g} s."
    elif isinstance(error, EOFError):
        kind, what = RCrash, f"R {worker.how_it_ended()}."
    else:
        return error
    printed = worker.printed()
    return kind(f"{what} It last printed:\n{printed}" if printed else what)

"""A thread that is kept between tasks, since starting one costs a third as much as a whole request."""

import threading
from collections.abc import Callable
from queue import SimpleQueue

Task = Callable[[], None]


class Worker:
    """Runs tasks in turn in a daemon thread. Only the main thread may use it."""

    def __init__(self) -> None:
        self.thread: threading.Thread | None = None
        self.tasks: SimpleQueue[Task | None] = SimpleQueue()

    def submit(self, task: Task) -> None:
        if not (self.thread and self.thread.is_alive()):  # A fork leaves the thread behind.
            self.tasks = SimpleQueue()
            self.thread = threading.Thread(target=_serve, args=(self.tasks,), daemon=True)
            self.thread.start()
        self.tasks.put(task)

    def retire(self) -> None:
        """Let the thread end after its task, which may be stuck. The next task gets a new one."""
        self.thread = None
        self.tasks.put(None)


def _serve(tasks: SimpleQueue[Task | None]) -> None:
    for task in iter(tasks.get, None):
        task()
        del task  # It would keep its client and its result alive.

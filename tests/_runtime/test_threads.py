"""Work shared among threads."""

from threading import Barrier

from threadpoolctl import threadpool_limits

from calwire._runtime.threads import in_threads, one_blas_thread


def test_two_threads_work_at_once_and_answers_keep_their_order():
    both = Barrier(2)

    def work(index):
        both.wait(timeout=30)
        return index

    with one_blas_thread(), threadpool_limits(2, user_api="blas"):
        assert in_threads(work, 6, "") == list(range(6))

"""Running out of memory, and being interrupted."""

import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's memory cap and signals")


def run(code):
    result = subprocess.run([sys.executable, "-c", textwrap.dedent(code)], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_too_little_memory_gives_a_memory_error_wherever_it_runs_out():
    outcomes = run("""
        import resource
        import numpy as np
        from sklearn_areascale import FuzzyCMeans, HatFeatures, morphology as m

        image = np.random.default_rng(0).integers(0, 9, (700, 700)).astype(np.uint16)
        jobs = [
            lambda x: m.area_opening(x, 50, 2), lambda x: m.area_scale_space(x, (4, 16, 64, 256, 1024)),
            m.granulometry, m.object_scale, m.hat_scale_space, m.connected_top_hat, m.grain_filter,
            lambda x: HatFeatures().fit_transform([x]),
            lambda x: FuzzyCMeans(2, max_iter=2, tol=1e9).fit(x.reshape(-1, 2)),
        ]
        for job in jobs:
            job(image[:20, :20])
        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        for job in jobs:
            for megabytes in (0, 1, 2, 4, 7, 11, 16, 24, 36, 54, 80, 120, 4000):
                used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
                resource.setrlimit(resource.RLIMIT_AS, (used + megabytes * 2**20, hard))
                try:
                    job(image)
                    outcome = "done"
                except MemoryError:
                    outcome = "refused"
                resource.setrlimit(resource.RLIMIT_AS, (hard, hard))
                print(outcome)
                if outcome == "done":
                    break
    """).split()
    assert outcomes.count("done") == 9 and "refused" in outcomes


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_interrupt_stops_a_batch_after_the_images_in_hand(n_jobs):
    started = run(f"""
        import os, signal
        from skimage import data
        from sklearn_areascale import AOCScaleSpace
        from sklearn_areascale._scales import scale_spaces as module

        started, cascade = [], module.area_scale_space

        def counted(*args, **options):
            started.append(1)
            if len(started) == 3:
                os.kill(os.getpid(), signal.SIGINT)
            return cascade(*args, **options)

        module.area_scale_space = counted
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            AOCScaleSpace(n_jobs={n_jobs}).fit_transform([data.camera()] * 200)
        except KeyboardInterrupt:
            print(len(started))
    """)
    assert 3 <= int(started) < 20

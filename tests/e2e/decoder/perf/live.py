"""Runs perf record for a test, which skips only if perf cannot record even `true` in that way."""

import shutil

# Without its search for BPF programs, perf does not wait a second when it ends.
RECORD = ["perf", "record", "--no-bpf-event", "-o", "perf.data"]


def record(case, options, *command, before=(), **how):
    """Leaves perf.data in the case's folder. `before` is a command that runs perf."""
    if not shutil.which("perf"):
        case.skipTest("perf is not installed")
    done = case.run_command(*before, *RECORD, *options, "--", *command, status=None, **how)
    if done.returncode:
        trial = case.run_command(*before, *RECORD, *options, "true", status=None, **how)
        if trial.returncode:
            case.skipTest("perf cannot record this here: " + " ".join(trial.stderr.split())[:200])
    case.assertEqual(done.returncode, 0, done.stderr)
    return done

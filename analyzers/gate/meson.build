gate_sources = files(
  'baseline.c',
  'baseline_functions.c',
  'blame.c',
  'counted_run.c',
  'gate.c',
  'gate_exports.c',
  'gate_report.c',
  'judgement.c',
  'median.c',
  'policy.c',
  'run_validation.c',
)

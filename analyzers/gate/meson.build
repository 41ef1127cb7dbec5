gate_sources = files(
  'baseline.c',
  'gate.c',
  'gate_report.c',
  'policy.c',
  'run_validation.c',
)

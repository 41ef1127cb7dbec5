gate_sources = files(
  'baseline.c',
  'gate.c',
  'gate_export.c',
  'gate_report.c',
  'median.c',
  'policy.c',
  'run_validation.c',
)

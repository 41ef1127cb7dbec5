report_sources = files(
  'activity.c',
  'payload.c',
  'report.c',
)

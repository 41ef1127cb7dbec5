report_sources = files(
  'activity.c',
  'payload.c',
  'payload_parts.c',
  'payload_series.c',
  'report.c',
)

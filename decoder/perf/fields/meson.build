# The payloads of tracepoints, and a perf.data as generic records.
perf_fields_sources = files(
  'eventheader.c',
  'eventheader_values.c',
  'tracefs.c',
  'tracepoints.c',
)

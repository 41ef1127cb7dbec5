# The payloads of tracepoints, and a perf.data as generic records.
perf_fields_sources = files(
  'eventheader.c',
  'eventheader_definitions.c',
  'eventheader_values.c',
  'tracefs.c',
  'tracefs_payload.c',
  'tracepoints.c',
)

# The payloads of tracepoints, and a perf.data as generic records.
decoder_sources += files(
  'eventheader.c',
  'eventheader_definitions.c',
  'eventheader_values.c',
  'listing.c',
  'payload.c',
  'record_data.c',
  'tracefs.c',
  'tracepoints.c',
)
decoder_needs += dependency('libtraceevent', version: '>=1.5', include_type: 'system')

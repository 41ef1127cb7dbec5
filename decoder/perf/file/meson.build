perf_file_sources = files(
  'description.c',
  'header.c',
  'perf_record.c',
  'record_order.c',
  'record_stream.c',
)

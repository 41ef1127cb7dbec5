record_service_sources = files(
  'board.c',
  'flushing.c',
  'service.c',
)

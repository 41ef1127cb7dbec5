api_sources = files(
  'api.c',
  'event_callback.c',
)

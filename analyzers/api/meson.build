api_sources = files(
  'api.c',
)

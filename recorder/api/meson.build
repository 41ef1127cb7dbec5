# The macros, which the function hooks' object serves too.
macro_sources = files(
  'exact_link.c',
  'prctl.c',
  'scope.c',
  'service_client.c',
  'session.c',
  'site.c',
  'stderr.c',
)
# For libmmrec alone.
api_sources = files(
  'constructor.c',
  'live_tree.c',
)

store_sources = files(
  'checkpoint.c',
  'control.c',
  'file.c',
  'flusher.c',
  'head.c',
  'pool.c',
  'side.c',
  'store.c',
  'trailer.c',
  liburing.found() ? 'uring.c' : 'uring_absent.c',
)

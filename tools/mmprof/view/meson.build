# libevent's HTTP server needs only libc, so it adds little to the start of the other verbs.
libevent = [dependency('libevent_extra', version: '>=2.1', include_type: 'system'),
            dependency('libevent_core', include_type: 'system')]

view_sources = files(
  'page_request.c',
  'server.c',
  'site.c',
)

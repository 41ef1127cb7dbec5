executable('scopes', 'scopes.c', dependencies: [mmrec_dep, threads])
executable('wander', 'wander.c', c_args: '-fno-omit-frame-pointer')

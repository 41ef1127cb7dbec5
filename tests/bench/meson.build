executable('scopes', 'scopes.c', dependencies: [mmrec_dep, threads])

check_sources = files(
  'check_request.c',
  'recipe.c',
  'runner.c',
  'trial.c',
)

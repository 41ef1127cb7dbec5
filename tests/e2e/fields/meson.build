e2e_tests += {
  'fields': [
    'corpus',
    'dump',
    'eventheader',
    'info',
    'tracefs',
  ],
}

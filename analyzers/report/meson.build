analyzers_sources += files('activity.c', 'data.c', 'payload.c', 'report.c', 'series.c')

embedded_files += {
  'REPORT_PAGE': 'report/page.html',
  'REPORT_PAGE_STYLE': 'report/page.css',
  'REPORT_VIEWS_STYLE': 'report/views.css',
  'REPORT_DATA_SCRIPT': 'report/data.js',
  'REPORT_SHARED_SCRIPT': 'report/shared.js',
  'REPORT_TABLE_SCRIPT': 'report/table.js',
  'REPORT_DETAILS_SCRIPT': 'report/details.js',
  'REPORT_FLAME_SCRIPT': 'report/flame.js',
  'REPORT_THREADS_SCRIPT': 'report/threads.js',
  'REPORT_PAGE_SCRIPT': 'report/page.js',
}

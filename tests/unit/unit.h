/* cmocka, after the headers that it expects, and tests from tables. */
#ifndef TESTS_UNIT_H
#define TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Makes a test of each row of a table, called by the row's `name`. Its state is the row. */
#define ADD_ROWS(tests, rows, check)                                                              \
    for (size_t row = 0; row < sizeof(rows) / sizeof *(rows); row++)                              \
        (tests)[row] = (struct CMUnitTest)                                                        \
        {                                                                                         \
            .name = (rows)[row].name, .test_func = (check), .initial_state = (void *)&(rows)[row] \
        }

#endif

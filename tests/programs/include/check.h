/* Self-checks for the host side of a test program.  */
#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KIB 1024L
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

/* 99 cannot be mistaken for an error of libgomp's or the plugin's, which gives 1.  */
#define FAIL(...)                                                  \
    do {                                                           \
        fprintf(stderr, "%s:%d: FAIL: ", __FILE_NAME__, __LINE__); \
        fprintf(stderr, __VA_ARGS__);                              \
        fputc('\n', stderr);                                       \
        fflush(stdout);                                            \
        _exit(99);                                                 \
    } while (0)

#define CHECK(condition)            \
    do {                            \
        if (!(condition))           \
            FAIL("%s", #condition); \
    } while (0)

#define COMPARE(left, relation, right)                                               \
    do {                                                                             \
        long left_ = (long)(left), right_ = (long)(right);                           \
        if (!(left_ relation right_))                                                \
            FAIL("%s %s %s, with %ld and %ld", #left, #relation, #right, left_, right_); \
    } while (0)

#define CHECK_EQ(left, right) COMPARE(left, ==, right)
#define CHECK_LE(left, right) COMPARE(left, <=, right)

/* The harness looks for this line, so an early exit with status 0 is no pass.  */
static inline int pass(void)
{
    puts("PASS");
    return 0;
}

/* Whether the first argument is NAME, for programs that hold several cases.  */
#define CASE(name) (argc > 1 && strcmp(argv[1], name) == 0)

#endif

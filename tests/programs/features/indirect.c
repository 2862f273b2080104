/* Calls through host function pointers.  There are enough for some to collide in a hash table.  */
#include "device.h"
#include "repeat.h"

#define EACH_FUNCTION(f) HUNDRED(f, 1) HUNDRED(f, 2)
#define DEFINE(n) static int function##n(void) { return n; }
#define NAME(n) function##n,

#pragma omp begin declare target indirect
EACH_FUNCTION(DEFINE)
#pragma omp end declare target

int main(void)
{
    require_device();
    int (*functions[])(void) = {EACH_FUNCTION(NAME)};
    int results[LENGTH(functions)];
#pragma omp target teams distribute parallel for num_teams(TEAMS) thread_limit(2) \
    map(to : functions) map(from : results)
    for (int i = 0; i < LENGTH(functions); i++) {
        assert_on_device();
        results[i] = functions[i]();
    }
    for (int i = 0; i < LENGTH(functions); i++)
        CHECK_EQ(results[i], 100 + i);
    return pass();
}

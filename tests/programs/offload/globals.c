/* "declare target" variables have their own initialised copies on the device.  */
#include "device.h"

#pragma omp declare target
int tally = 5;
double table[4] = {1.5, 2.5, 3.5, 4.5};
char zeroed[10000];
const char *const greeting = "hello";
#pragma omp end declare target

int linked[3] = {7, 8, 9};
#pragma omp declare target link(linked)

/* GCC crashes on a "link" variable in code that it has inlined.  */
__attribute__((noipa)) static int linked_sum(void)
{
    return linked[0] + linked[1] + linked[2];
}

int main(void)
{
    require_device();

    tally = -1;
    int seen, nonzero = 0;
    char letter;
#pragma omp target map(from : seen, letter) map(tofrom : nonzero)
    {
        seen = tally++;
        letter = greeting[seen - 1];
        for (int i = 0; i < LENGTH(zeroed); i += 99)
            nonzero |= zeroed[i];
    }
    CHECK_EQ(seen, 5);
    CHECK_EQ(letter, 'o');
    CHECK_EQ(nonzero, 0);
    CHECK_EQ(tally, -1);
#pragma omp target update from(tally)
    CHECK_EQ(tally, 6);

    table[1] = table[2] = 10;
#pragma omp target update to(table[1 : 1])
    double total;
#pragma omp target map(from : total)
    total = table[0] + table[1] + table[2] + table[3];
    CHECK(total == 19.5);

#pragma omp target map(to : linked) map(from : seen)
    {
        assert_on_device();
        seen = linked_sum();
    }
    CHECK_EQ(seen, 24);
    return pass();
}

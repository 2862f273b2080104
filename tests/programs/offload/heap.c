/* Device malloc: from many threads at once, and with blocks that outlive their kernel.  */
#include "device.h"

enum { NODES = 24, LARGE = 8 * MIB };

struct node {
    struct node *next;
    int value;
};

#pragma omp declare target
static struct node *list;
#pragma omp end declare target

int main(void)
{
    require_device();

#pragma omp target teams distribute parallel for num_teams(2) thread_limit(3)
    for (int i = 1; i <= NODES; i++) {
        assert_on_device();
        struct node *node = malloc(sizeof *node + 100 * i);
        node->value = i;
        node->next = __atomic_exchange_n(&list, node, __ATOMIC_SEQ_CST);
    }

    int sum = 0, ends = 0;
#pragma omp target map(tofrom : sum, ends)
    {
        volatile char *large = malloc(LARGE);
        large[0] = 1;
        large[LARGE - 1] = 2;
        while (list != NULL) {
            struct node *node = list;
            list = node->next;
            sum += node->value;
            free(node);
        }
        ends = large[0] + large[LARGE - 1];
        free((char *)large);
    }
    CHECK_EQ(sum, NODES * (NODES + 1) / 2);
    CHECK_EQ(ends, 3);
    return pass();
}
